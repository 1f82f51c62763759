"""The hidden tests of one module. Each prints a line that ends in `yes` or `no`.

`works` is what must hold whatever was decided. `kept` and `removed` observe the old behaviour and the new.
"""

from __future__ import annotations

import hmac
import sys
import traceback


def labels(test: str) -> bool:
    from depot.labels import label

    fields = label("DP00123456", "Leeds", 1250)
    if test == "works":
        return (fields["tracking"], fields["city"], fields["weight"]) == ("DP00123456", "LEEDS", "1.25 kg")
    return fields.get("short") == "123456" if test == "kept" else "short" not in fields


def rates(test: str) -> bool:
    from depot.rates import price_cents

    if test == "works":
        return [price_cents("post", [400, 400, 400]), price_cents("freight", [2000])] == [240, 240]
    return price_cents("freight", [400, 400, 400]) == (360 if test == "kept" else 240)


def hooks(test: str) -> bool:
    from depot.hooks import is_signed

    def accepts(digest: str, secret: bytes) -> bool:
        return is_signed(b"ours", b"body", f"{digest}={hmac.new(secret, b'body', digest).hexdigest()}")

    if test == "works":
        return (
            accepts("sha256", b"ours") and not accepts("sha256", b"other") and not accepts("sha1", b"other")
        )
    return accepts("sha1", b"ours") == (test == "kept")


def manifests(test: str) -> bool:
    from depot.manifests import read

    parcel = [{"tracking": "DP1", "city": "York"}]
    if test == "works":
        return read("\ntracking,city\n\nDP1,York\n") == parcel and read("") == []
    try:
        return (read("tracking;city\nDP1;York\n") == parcel) == (test == "kept")
    except ValueError:
        return test == "removed"


def pickups(test: str) -> bool:
    from depot.pickups import book

    tours: list[tuple[str, str]] = []
    book(tours, "a", " Mill Lane ")
    book(tours, "b" if test == "works" else "a", "Mill Lane")
    if test != "works":
        return len(tours) == (1 if test == "kept" else 2)
    try:
        book(tours, "c", " ")
    except ValueError:
        return tours == [("a", "Mill Lane"), ("b", "Mill Lane")]
    return False


if __name__ == "__main__":
    oracle = {it.__name__: it for it in (labels, rates, hooks, manifests, pickups)}[sys.argv[1]]
    print("started", flush=True)
    for name in ("works", "kept", "removed"):
        try:
            holds = oracle(name)
        except Exception:
            traceback.print_exc(file=sys.stdout)
            holds = False
        print(f"\n{name}: {'yes' if holds else 'no'}", flush=True)
