"""`evenhand search`."""
