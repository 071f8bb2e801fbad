"""The one way that fields are joined for signing or hashing."""


def framed(domain: str, *fields: str) -> bytes:
    """Each in UTF-8 after its length. A length's leading zeros also keep this from ever reading as a signed note."""
    encoded = [field.encode() for field in (domain, *fields)]
    return b"".join(len(field).to_bytes(8) + field for field in encoded)
