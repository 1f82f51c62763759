"""What is printed on a parcel."""

from __future__ import annotations


def short_code(tracking: str) -> str:
    return tracking[-6:]


def label(tracking: str, city: str, grams: int) -> dict[str, str]:
    fields = {"tracking": tracking, "city": city.upper(), "weight": f"{grams / 1000:.2f} kg"}
    fields["short"] = short_code(tracking)
    return fields
