"""A web page as text. Unlike other files, it says what its encoding is."""

from __future__ import annotations

import re

from guardrail._io.files import decode

_IN_HEADER = r"""(?i)charset=["']?([\w-]{1,30})"""
_IN_PAGE = rb"""(?i)<(?:meta\s[^<>]{0,200}charset|\?xml\s[^<>]{0,200}encoding)\s{0,9}=\s{0,9}["']?([\w-]{1,30})"""
# Browsers read these as the Windows code pages that extend them, and pages rely on it for quotation marks and the euro.
_EXTENDED = {"ascii": "cp1252", "iso8859-1": "cp1252", "iso8859-9": "cp1254", "shift_jis_2004": "cp932"}
# A page that really is in one of these shows it by its bytes, so the label alone is a mistake.
_EXTENDED |= dict.fromkeys(("utf-16", "utf-16-le", "utf-16-be", "utf-32"), "utf-8")


def decode_page(data: bytes, name: object, content_type: str = "") -> str:
    """As in a browser, a byte that means nothing in the page's encoding does not make the page unreadable."""
    from chardet.registry import lookup_encoding

    in_header, in_page = re.search(_IN_HEADER, content_type), re.search(_IN_PAGE, data)
    label = in_header[1] if in_header else in_page[1].decode() if in_page else ""
    if declared := lookup_encoding(label):
        return decode(data, name, code_pages=[_EXTENDED.get(declared, declared)], errors="replace")
    return decode(data, name, errors="replace")
