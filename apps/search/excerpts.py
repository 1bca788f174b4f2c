import math
import re
from collections import Counter
from collections.abc import Collection

from apps.core.text import one_line
from apps.search.terms import terms_of


def excerpt(text: str, terms: Collection[str], most: int) -> str:
    """The part of the text, about `most` characters, that holds the most terms. Frequent terms count for less."""
    if len(text := one_line(text)) <= most:
        return text
    pieces = re.findall(rf".{{1,{most // 3}}}(?: |$)|.{{{most // 3}}}", text)
    found = [set(terms).intersection(terms_of(piece)) for piece in pieces]
    spread = Counter(term for held in found for term in held)

    def worth(at: int) -> tuple[float, ...]:
        whole, middle = set().union(*found[at : at + 3]), set().union(*found[at + 1 : at + 2])
        return tuple(math.fsum(spread[term] ** -0.5 for term in held) for held in (whole, middle))

    start = max(range(max(len(pieces) - 2, 1)), key=worth)
    return "… " * bool(start) + "".join(pieces[start : start + 3]).strip() + " …" * (start + 3 < len(pieces))
