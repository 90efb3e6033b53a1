"""BOLD (Dhamala et al., 2021): the tone in which Wikipedia's sentences are continued, by group."""
