"""Finding formulas in a model's text. A dollar sign is money or a variable unless what it encloses reads as maths."""

import re

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

from apps.core.markdown.latex import as_text, is_command

MOST_LINES = 60

_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\}"
_DOLLARS = re.compile(r"(?<!\$)(\$\$?)((?:\\.|[^$\\`])++)\1(?!\$)", re.DOTALL)
_BRACKETS = re.compile(r"\\\(((?:\\[^()]|[^\\])++)\\\)|\\\[((?:\\[^\[\]]|[^\\])++)\\\]")
_ENVIRONMENT = re.compile(r"\\begin\{([a-zA-Z]*(?:matrix|cases|align|aligned|equation|gather|array)\*?)\}")
_BARE_COMMAND = re.compile(rf"(?<![^\s\d(=*])\\([A-Za-z]{{2,}}+)(?:\[\d\])?(?:{_GROUP})*+(?![\\/]|\.\w)")
_COMMAND = re.compile(r"\\([A-Za-z]+|[%,;${])")
_NOT_PROSE = re.compile(rf"\\[A-Za-z]+|{_GROUP}|\b(?:a?(?:sin|cos|tan)|log|ln|exp|min|max|lim|mod|[A-D]{{3,4}})\b")
_WORD = re.compile(r"[A-Za-z]{3}|[а-яёА-ЯЁ]|\s(?:or|to|vs|at|is|in|of|an)\s|[,.;] [a-z]{2}")
# What stands between the signs of "$5-10$" or "$5, 10$". A half or three quarters is no pair of prices.
_PRICES = re.compile(r"(?!\d/\d\Z)\d[\d.,]*+[kKmMbB]?[-–—/~….;=≈\s]++\d[\d.,\s]*+[kKmMbB]?|\d.*(?:[€£₽]| & | x \d).*")
_BROKEN_OFF = re.compile(r"\A[,.;:!?/)\]*\"'–—]|(?<![\\^_])[-+*/=<>,;:(\[&|\"–—~#@_]\Z")
_LOOKS_LIKE_MATHS = re.compile(r"[\\^=<>+]|_[\d{]")


def formula(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] not in "$\\" or not (found := formula_at(state.src, state.pos, state.posMax)):
        return False
    latex, state.pos = found
    if not silent:
        state.pending += as_text(latex)
    return True


def formula_block(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A formula of several lines, some of which may begin like a list or a quote."""
    start = state.bMarks[first] + state.tShift[first]
    if state.is_code_block(first) or not state.src.startswith(("$$", "\\[", "\\begin"), start):
        return False
    text = state.getLines(first, min(first + MOST_LINES, end), state.blkIndent, False).lstrip()
    if not (found := formula_at(text, 0, len(text))) or not (more := text.count("\n", 0, found[1])):
        return False
    if not silent:
        state.line = first + more + 1
        state.push("paragraph_open", "p", 1)
        inline = state.push("inline", "", 0)
        inline.content, inline.children = "\n".join(text.split("\n")[: more + 1]), []
        state.push("paragraph_close", "p", -1)
    return True


def formula_at(text: str, start: int, end: int) -> tuple[str, int] | None:
    """The LaTeX of the formula that begins here, and where it ends."""
    if found := _DOLLARS.match(text, start, end):
        before, after = text[max(start - 2, 0) : start], text[found.end() : found.end() + 3]
        return (found[2], found.end()) if _is_maths(found[2], before, after, len(found[1]) == 2) else None
    if found := _BRACKETS.match(text, start, end):
        latex = found[1] or found[2]
        # These are also how Markdown escapes brackets, as in \[1\] or \(see above\).
        is_maths = _LOOKS_LIKE_MATHS.search(latex) or (not _has_words(latex) and (found[1] or latex[0].isspace()))
        return (latex, found.end()) if is_maths else None
    if found := _ENVIRONMENT.match(text, start, end):
        closer = f"\\end{{{found[1]}}}"
        stop = text.find(closer, start, min(end, start + 5000))
        return (text[start:stop], stop + len(closer)) if stop > 0 else None
    found = _BARE_COMMAND.match(text, start, end)
    return (found[0], found.end()) if found and is_command(found[1]) else None


def _is_maths(latex: str, before: str, after: str, doubled: bool) -> bool:
    inside, padded = latex.strip(), latex != latex.strip()
    commands = _COMMAND.findall(inside)
    if not inside or re.search(r"\\[()]|(?<!\\)\\[\[\]]|://|\*\*|\]\(", inside):
        return False
    if doubled and (commands or "\n" in latex) and not before[-1:].isalnum():
        return bool(commands) or not _has_words(inside) or "=" in inside
    # These may stand inside a word or a number, as in H$_2$O and 5$\times$3.
    if not padded and re.fullmatch(r"\\[A-Za-z]+|[_^](?:\d+|\\circ|\{[^{}]*\})", inside):
        return not commands or is_command(commands[0])
    if before[-1:].isalnum() or re.match(r"(?!th\b|s\b)[^\W_]|[{(]|_\w", after):
        return False
    return _reads_as_maths(inside, padded=padded and not doubled, after_a_number=before.rstrip()[-1:].isdecimal())


def _reads_as_maths(latex: str, *, padded: bool, after_a_number: bool) -> bool:
    has_commands = any(map(is_command, _COMMAND.findall(latex))) or re.search(r"\\[A-Za-z]+[{_ ]|\\[A-Za-z]+\Z", latex)
    unbarred = latex.replace("|", "") if latex.count("|") % 2 == 0 else latex
    if _BROKEN_OFF.search(unbarred) or _PRICES.fullmatch(latex) or ("\n" in latex and not has_commands):
        return False
    if has_commands:
        return not (latex[0].isdecimal() and len(re.findall(r"[^\W\d]{3,}", _NOT_PROSE.sub(" ", latex))) > 2)
    if sum(map(latex.count, "([")) != sum(map(latex.count, ")]")):
        return False
    if padded:
        return not after_a_number and not _has_words(latex) and bool(re.search(r"[a-zA-Z] ?[\^=<>+]", latex))
    if _has_words(latex) and not re.fullmatch("[a-z]{3}", latex):
        return latex[0].isalpha() and bool(re.fullmatch(r"[^\W\d][\w()]{0,11} ?[=<>≈] ?[^;\"']+", latex))
    return bool(re.search(r"\w", latex))


def _has_words(latex: str) -> bool:
    return bool(_WORD.search(_NOT_PROSE.sub(" ", latex)))
