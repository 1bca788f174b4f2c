"""Signs that Markdown would take for markup, though the writer meant them: 2*3*4, __init__, C:\\_old, "> 5 kg"."""

import re
from collections.abc import Callable

from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline

BlockRule = Callable[[StateBlock, int, int, bool], bool]

DEEPEST = 12  # The parser drops whatever is nested twenty deep.

COMPARISON = re.compile(r">(?:\s*[-+−~≈$€£₽]?\s?\d(?!\d*[.)]\s)|\s*\Z|[^\s\w*])")
NUMBER_SIGN = re.compile(r"#[\s#]*+\Z|# (?:of\b|\d++(?![.)]))|#.*\s#++\s*+\Z")

_ADDRESS = r"(?:\b[a-z]{2,10}://|\bwww\.)[^\s<>\]`]++|(?<![\w.+-])[\w.+-]++@[\w.-]++"
_PATH = r"(?<![^\s(\"«])(?=[^\s`]{0,200}?(?:\\[^\W_]|\b[A-Za-z]:\\|\\_\())[^\s`]++"
_SIGNS = r"""
    (?<=[\w)\]%])\*(?=[\w(\[√])                     # 2*3*4
  | (?<=\d)\*(?=[-+$.]\d) | (?<=\d\ )\*(?=\d)
  | (?<=[A-Za-z0-9)])\*{2,}+(?=[A-Za-z0-9(]|-\d)    # x**2
  | (?<=/)\*(?!\*) | (?<!\*)\*(?=\.[\w*]|/) | (?<!\S)\*\*(?=/\*) | (?<=/)\*\*(?=/)  # src/**/*.py
  | \*{4,} | _{3,} | ~{3,}                          # Masks and blanks to fill in.
  | (?<!\w)__[a-z][a-z0-9]*+(?:_[a-z0-9]++)*+__(?!\w)
  | (?<=[/@#=])_+ | (?<=\w\.)_+(?=\w) | (?<!_)_++(?=[/(]|\.\w)
  | (?<=\d)~~(?=\d)
  | \\\\ | \\(?=\n)
  | <(?!https?://)                                  # <std::vector> is no link.
  | \[(?=[^\[\]]*+\]\(\s*\))                        # handlers[0]()
"""
_LITERAL = re.compile(
    rf"(?<![\w*)])\*\*\w++\*\*(?!\*)|(?P<address>{_ADDRESS})|(?P<path>{_PATH})|(?P<signs>{_SIGNS})", re.VERBOSE
)
_MARKUP = {"address": "*_~&$", "path": "*_~&\\", "signs": "*_~\\<["}


def literal(state: StateInline, silent: bool) -> bool:
    known = state.env.setdefault("literals", {})
    if state.src not in known:
        known[state.src] = _literal_places(state.src)
    if state.pos not in known[state.src]:
        return False
    if not silent:
        state.pending += state.src[state.pos]
    state.pos += 1
    return True


def unless(pattern: re.Pattern[str] | None, rule: BlockRule) -> BlockRule:
    """The rule, except on a line that begins with the pattern or is nested too deep."""

    def guarded(state: StateBlock, line: int, end: int, silent: bool) -> bool:
        meant = pattern and pattern.match(state.src, state.bMarks[line] + state.tShift[line], state.eMarks[line])
        return not meant and state.level < DEEPEST and rule(state, line, end, silent)

    return guarded


def _literal_places(text: str) -> set[int]:
    places: set[int] = set()
    for found in _LITERAL.finditer(text):
        if kind := found.lastgroup:
            start, end = found.span()
            if kind != "signs":  # Emphasis may enclose an address or a path.
                end = start + len(found[0].rstrip('*_~.,;:!?)"»'))
                start = found.end() - len(found[0].lstrip("*~"))
            places.update(place for place in range(start, end) if text[place] in _MARKUP[kind])
    return places
