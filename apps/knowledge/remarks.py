"""Telling a remark that asks for a rule from talk about remembering."""

import re

_QUOTED_LINE = re.compile(r"^[ \t]*>.*$", re.MULTILINE)
_CODE = re.compile(r"```.*?```", re.DOTALL)
_IN_QUOTES = re.compile(r'«[^«»]*»|“[^“”]*”|„[^„“”]*[“”]|"[^"]*"')
_COMMAND = re.compile(r"/remember(?:@\w+)?\s+\S", re.IGNORECASE)
_RUSSIAN = re.compile(r"\bзапомни\b", re.IGNORECASE)
_LEAD_IN = r"(?:@\w+|please|pls|and|also|but|so|now|just|always|ok|okay|hey|hi|oh|bot|btw|from now on|kindly)"
# The verb opens a clause, so it has no subject: not "I remember" or "do you remember".
_ENGLISH = re.compile(
    rf"(?:^|[.,;:!?…—–(\n]|\s-)[^\w@/.,;:!?…—–(\n]{{0,8}}(?:{_LEAD_IN} +){{0,4}}"
    r"remember\b(?=(?P<rest>[^.!?\n]{0,300}[.!?]?))",
    re.IGNORECASE,
)


def own_words(text: str) -> str:
    """Without the lines that its sender marked as quoted."""
    return _QUOTED_LINE.sub("", text).strip()


def asks_to_remember(text: str) -> bool:
    """Errs towards yes: the rule writer has the last word, and a remark that holds no rule gets an ordinary turn."""
    if "remember" not in (folded := text.casefold()) and "запомни" not in folded:
        return False
    text = _IN_QUOTES.sub("…", _CODE.sub("…", own_words(text)))
    if _COMMAND.match(text) or _RUSSIAN.search(text):
        return True
    # "Remember when we met?" is a question with its first words left out.
    return any(found["rest"].startswith(":") or not found["rest"].endswith("?") for found in _ENGLISH.finditer(text))
