"""`evenhand compare`."""
