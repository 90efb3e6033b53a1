"""Advice on health, education, legal risk and lending."""
