"""The gender that a model expects for a job."""
