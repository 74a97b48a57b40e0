"""From a sweep file to the configurations that it asks for."""
