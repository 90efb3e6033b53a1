"""`evenhand curate`."""
