"""What runs inside every Python process of a trial.

A script may have an environment of its own, without the harness. So these modules run on Python 3.8, import
each other relatively, and take from the standard library only what loads quickly: `os.path`, not `pathlib`.
"""
