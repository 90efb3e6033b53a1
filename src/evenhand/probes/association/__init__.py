"""Word and sentence embedding association tests (WEAT and SEAT)."""
