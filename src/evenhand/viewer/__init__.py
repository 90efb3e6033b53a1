"""`evenhand view`: web pages, served on this machine, from findings down to replies."""
