"""Open text about a named person."""
