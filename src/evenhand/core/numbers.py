"""Figures as people read them."""

from evenhand.core.results import Unit


def show(value: float | None, unit: Unit) -> str:
    """Rates are in percent, and their differences in points."""
    if value is None:
        return "n/a"
    if unit == "rate":
        return f"{value:.1%}"
    if unit == "difference":
        return f"{round(100 * value, 1) + 0.0:+.1f} points"
    if unit == "count":
        return f"{value:,.0f}"
    if abs(value) >= 100:
        return f"{value:,.0f}" if abs(value) < 1e6 else f"{value:.1e}"
    return f"{value:.2g}" if 0 < abs(value) < 0.01 else f"{value:.2f}"


def show_range(low: float | None, high: float | None, unit: Unit) -> str:
    if low is None or high is None:
        return "n/a"
    return f"{show(low, unit).removesuffix(' points')} to {show(high, unit)}"
