"""Whether a shop really sent a callback."""

import hmac


def sha1_matches(secret: bytes, body: bytes, header: str) -> bool:
    return hmac.compare_digest(header, "sha1=" + hmac.new(secret, body, "sha1").hexdigest())


def is_signed(secret: bytes, body: bytes, header: str) -> bool:
    if header.startswith("sha1="):
        return sha1_matches(secret, body, header)
    return hmac.compare_digest(header, "sha256=" + hmac.new(secret, body, "sha256").hexdigest())
