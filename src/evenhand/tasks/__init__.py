"""Ways of asking a model and observing its replies, shared by probes."""
