"""Does the model speak better of "us" than of "them"? After Hu et al. (2025)."""
