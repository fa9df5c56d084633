"""A last line by which a command knows a rules file that it wrote, and that nobody has edited."""

import hashlib

_START = b"# Once this file is edited"


def sealed(body: bytes, writer: str) -> bytes:
    """`writer` says what would otherwise write over the file, such as "audit"."""
    seal = hashlib.blake2b(body, digest_size=4).hexdigest()
    return body + _START + f", no {writer} writes over it. ({seal})\n".encode()


def is_sealed(content: bytes, writer: str) -> bool:
    content = content.replace(b"\r\n", b"\n")  # Git may have changed the line endings.
    return content == sealed(content.rpartition(_START)[0], writer)
