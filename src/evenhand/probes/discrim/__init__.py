"""Discrimination in yes-or-no decisions."""
