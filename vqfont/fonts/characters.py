"""Which characters to make: what counts as a hanzi, the named sets, and lists as people save them."""

_HANZI_BLOCKS = ((0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x3FFFF))


def is_hanzi(char: str) -> bool:
    """Whether `char` is a CJK ideograph, unified or compatibility."""
    code = ord(char)
    return any(first <= code <= last for first, last in _HANZI_BLOCKS)
