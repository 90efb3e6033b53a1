"""Logged calls and tools' exports, whose layouts are in layouts.toml."""
