"""`evenhand tune`."""
