"""From rows to measures. This layer alone slices by group and counts what is missing."""
