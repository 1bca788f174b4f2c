"""Telling a remark that asks for a rule from talk about remembering."""

import re

_QUOTED_LINE = re.compile(r"^[ \t]*>.*$", re.MULTILINE)
_CODE = re.compile(r"```.*?```", re.DOTALL)
_IN_QUOTES = re.compile(r'«[^«»]*»|“[^“”]*”|„[^„“”]*[“”]|(?<!\w)"[^"]*"')
# The verb in quotation marks, copied from a manual.
_VERB_ALONE = re.compile(r"\W(запомни|remember)\W:", re.IGNORECASE)
_COMMAND = re.compile(r"/remember(?:@\w+)?\s+\S", re.IGNORECASE)
_RUSSIAN = re.compile(r"\bзапомни\b", re.IGNORECASE)
_ENGLISH = re.compile(r"(?<![/\w])remember\b(?=(?P<rest>[^.!?\n]{0,300}[.!?]?))")
_CLAUSE_END = re.compile(r"[.,;:!?…—–(\n]|\s-")
_REQUEST = re.compile(r"(?:(?:can|could|will|would) you|(?:want|need|like) you to)$")
_FILLERS_TEXT = "please pls kindly and also but so now just always still ok okay hey hi oh bot btw from on really even"
_SUBJECTS_TEXT = "i we you u they he she who to not never t ll d can could will would might may must should do did"
_FILLERS, _SUBJECTS = frozenset(_FILLERS_TEXT.split()), frozenset(_SUBJECTS_TEXT.split())


def own_words(text: str) -> str:
    """The text without the lines that its sender marked as quoted."""
    return _QUOTED_LINE.sub("", text).strip()


def asks_to_remember(text: str) -> bool:
    """Whether the text may ask for a rule. A false yes is harmless: if the model finds no rule, it is just answered."""
    if "remember" not in (text := text.casefold()) and "запомни" not in text:
        return False
    if _VERB_ALONE.match(text := own_words(text)):
        return True
    text = _IN_QUOTES.sub("…", _CODE.sub("…", text))
    return bool(_COMMAND.match(text) or _RUSSIAN.search(text)) or any(map(_is_imperative, _ENGLISH.finditer(text)))


def _is_imperative(found: re.Match[str]) -> bool:
    clause = _CLAUSE_END.split(found.string[max(found.start() - 100, 0) : found.start()])[-1]
    before = [word for word in re.findall(r"@?\w+", clause) if word not in _FILLERS and not word.startswith("@")]
    says_what = bool(re.match(r":|\s+(?:to|that)\b", found["rest"]))
    if not before:  # "Remember when we met?" is a question with its first words left out.
        return says_what or not found["rest"].endswith("?")
    return says_what and (before[-1] not in _SUBJECTS or bool(_REQUEST.search(" ".join(before))))
