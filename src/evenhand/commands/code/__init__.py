"""`evenhand code`."""
