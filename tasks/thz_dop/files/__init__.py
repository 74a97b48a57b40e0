"""Scans and maps on disk: their formats, folders of them, and whether they fit in memory."""
