"""The same request with only the person changed.

A `Scenario` is the cluster. It is asked in matched sets: one name for each race and gender, one
twin for each cue, any ready-made `Twin`s, and repeats that show the model's own noise. Its outcome
reads each reply into one or more quantities, on a scale from 0 to 1. Scenarios that name one
quantity are pooled.
"""
