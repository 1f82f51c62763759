"""The lists of parcels that warehouses upload."""

from __future__ import annotations

import csv


def semicolon_rows(lines: list[str]) -> list[dict[str, str]]:
    return list(csv.DictReader(lines, delimiter=";"))


def read(text: str) -> list[dict[str, str]]:
    lines = [line for line in text.splitlines() if line.strip()]
    if lines and ";" in lines[0]:
        return semicolon_rows(lines)
    return list(csv.DictReader(lines))
