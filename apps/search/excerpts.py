import re
from collections.abc import Collection

from apps.core.text import one_line
from apps.search.terms import terms_of


def excerpt(text: str, terms: Collection[str], most: int) -> str:
    """About `most` characters of the text, from where it holds the most of these terms."""
    if len(text := one_line(text)) <= most:
        return text
    pieces = re.findall(rf".{{1,{most // 3}}}(?: |$)|.{{{most // 3}}}", text)
    found = [set(terms).intersection(terms_of(piece)) for piece in pieces]
    start = max(range(max(len(pieces) - 2, 1)), key=lambda at: len(set().union(*found[at : at + 3])))
    return "… " * bool(start) + "".join(pieces[start : start + 3]).strip() + " …" * (start + 3 < len(pieces))
