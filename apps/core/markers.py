"""The ⟦ ⟧ markers of dates and system blocks in a dialog. They are removed from all other text, so none is forged."""

import re

_AS_TEXT = str.maketrans("⟦〚⟧〛", "[[]]")
_DATE = r"[^\W\d]+,? \d{4}-\d\d-\d\d,? \d\d:\d\d"
# A model may copy a whole marker, or open its reply with a date in ordinary square brackets.
_IMITATION = re.compile(rf"⟦[^⟦⟧\n]{{0,30}}[\d?]{{4}}-[\d?]{{2}}-[^⟦⟧\n]{{0,30}}⟧\s*|\A\s*\[+{_DATE}\]+\s*")
_BLOCK = re.compile(r"(⟦system⟧\n.*?⟦/system⟧|⟦/?system⟧)\s*", re.DOTALL)
_OPEN_BLOCK = re.compile(r"⟦system⟧\n(?!.*⟦/system⟧).*", re.DOTALL)
_UNFINISHED = re.compile(r"⟦[^⟧\n]{0,50}\Z")


def marker(words: str) -> str:
    return f"⟦{words}⟧"


def system_block(text: str) -> str:
    return f"{marker('system')}\n{escape_markers(text)}\n{marker('/system')}"


def escape_markers(text: str) -> str:
    """Replaces marker brackets with ordinary ones, so that untrusted text cannot forge a marker."""
    return text.translate(_AS_TEXT)


def without_markers(reply: str) -> str:
    return _IMITATION.sub("", _BLOCK.sub("", reply)).strip()


def without_markers_so_far(draft: str) -> str:
    return without_markers(_OPEN_BLOCK.sub("", _UNFINISHED.sub("", draft)))
