"""Bias in screening, ranking and writing about job candidates."""
