"""Keys and accounts, as the environment holds them."""

import os
import re

from evenhand.core.errors import UsageError


def key_in(variable: str | None, *, required: bool) -> str:
    key = os.environ.get(variable or "", "").strip()
    if required and not key:
        raise UsageError(
            f"There is no key in {in_words(variable)}. Set that environment variable, or give "
            "another's name with --api-key-env."
        )
    return key


def in_words(variable: str | None) -> str:
    # People paste the key itself where its variable's name belongs.
    if variable and re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):
        return variable
    return "the variable that --api-key-env names"


def account_headers(prefix: str) -> dict[str, str]:
    """What the provider's own SDK would send from the environment, beside the key."""
    if prefix not in ("openai", "anthropic"):
        return {}
    named = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
    found = {name: os.environ.get(named[name], "") for name in named if prefix == "openai"}
    for line in os.environ.get(f"{prefix.upper()}_CUSTOM_HEADERS", "").splitlines():
        name, _, value = line.partition(":")
        found[name.strip().lower()] = value.strip()
    return {name: value for name, value in found.items() if value and name != "authorization"}
