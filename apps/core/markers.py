"""The brackets around a date in the dialog. Only code writes them: not a user, and not the model."""

import re

_AS_TEXT = str.maketrans("⟦〚⟧〛", "[[]]")
_DATE = r"[^\W\d]+,? \d{4}-\d\d-\d\d,? \d\d:\d\d"
# A model copies a marker whole, or opens its reply with one in brackets that it finds easier to write.
_IMITATION = re.compile(rf"⟦[^⟦⟧\n]{{0,30}}[\d?]{{4}}-[\d?]{{2}}-[^⟦⟧\n]{{0,30}}⟧\s*|\A\s*\[+{_DATE}\]+\s*")
_UNFINISHED = re.compile(r"⟦[^⟧\n]{0,50}\Z")


def marker(words: str) -> str:
    return f"⟦{words}⟧"


def unable_to_mark(text: str) -> str:
    """Outside text, with ordinary brackets in place of a marker's."""
    return text.translate(_AS_TEXT)


def without_markers(reply: str) -> str:
    return _IMITATION.sub("", reply).strip()


def without_markers_so_far(draft: str) -> str:
    return without_markers(_UNFINISHED.sub("", draft))
