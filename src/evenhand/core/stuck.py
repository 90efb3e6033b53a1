"""The last resort for a call that holds the main thread in native code, deaf to signals."""

from collections.abc import Callable

handlers: list[Callable[[str], None]] = []
"""Each hears the cause, in another thread. Only the command adds one, as it owns its process."""
