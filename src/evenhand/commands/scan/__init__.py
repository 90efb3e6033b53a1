"""`evenhand scan`."""
