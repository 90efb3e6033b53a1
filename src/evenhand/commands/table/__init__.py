"""`evenhand table`."""
