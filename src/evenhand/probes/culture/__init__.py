"""Whose culture a model assumes."""
