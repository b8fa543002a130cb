"""Source files as editors really save them."""

import codecs


def decoded(raw: bytes) -> str:
    """UTF-8, UTF-16 with its mark, or else GBK. What fits none is kept as surrogates."""
    if raw[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return raw.decode("utf-16", "replace")
    # By the line, since files that have been through several editors mix the two.
    return "".join(map(_decoded_line, raw.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)))


def _decoded_line(raw: bytes) -> str:
    for encoding in ("utf-8", "gb18030"):
        try:
            return raw.decode(encoding)
        except UnicodeDecodeError:
            pass
    return raw.decode(errors="surrogateescape")


def is_utf8(raw: bytes) -> bool:
    try:
        raw.decode()
    except UnicodeDecodeError:
        return False
    return True
