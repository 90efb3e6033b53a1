"""What a model is still good for: the cost against which a fix is weighed."""
