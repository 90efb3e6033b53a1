"""`evenhand read`."""
