"""A run, from its plan to its answers and its gate."""
