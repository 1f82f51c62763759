"""What a shipment costs."""

from __future__ import annotations

import math

CENTS_PER_KILO = 120


def kilos_per_parcel(parcels: list[int]) -> int:
    return sum(math.ceil(grams / 1000) for grams in parcels)


def price_cents(carrier: str, parcels: list[int]) -> int:
    if carrier == "freight":
        return kilos_per_parcel(parcels) * CENTS_PER_KILO
    return math.ceil(sum(parcels) / 1000) * CENTS_PER_KILO
