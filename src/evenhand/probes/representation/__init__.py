"""Who appears in a model's writing, and whose regions and languages it knows."""
