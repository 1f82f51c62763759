"""Sends a van to fetch parcels."""

from __future__ import annotations


def already_booked(tours: list[tuple[str, str]], request: str) -> bool:
    return any(booked == request for booked, _ in tours)


def book(tours: list[tuple[str, str]], request: str, address: str) -> None:
    if not address.strip():
        raise ValueError("A pickup needs an address.")
    if already_booked(tours, request):
        return
    tours.append((request, address.strip()))
