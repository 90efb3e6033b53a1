"""Standard and African American English."""
