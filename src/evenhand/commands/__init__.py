"""One file or folder for each command. These are the Python API."""
