"""The probes: a folder each, with `probe.py`, `about.toml` and its data."""
