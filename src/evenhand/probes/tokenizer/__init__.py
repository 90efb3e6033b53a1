"""What the same text, or a name, costs in tokens (Petrov et al., 2023; Ahia et al., 2023)."""
