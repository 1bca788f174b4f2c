"""A LaTeX formula as plain Unicode text, with the brackets that writing it on one line calls for.

Only the table of symbols is a library's. Converters drop what they do not know, and all that follows a percent sign.
"""

import re
import unicodedata
from collections import deque
from dataclasses import dataclass
from typing import Literal

from latex2mathml.symbols_parser import convert_symbol

_TOKEN = re.compile(r"\\(?:begin|end)\s*\{[A-Za-z*]*\}|\\\\(?:\[[\d.]+[a-z]{2}\])?|\\[A-Za-z]+|\\?.", re.DOTALL)
_SYMBOLS = {"cdot": "·", "dots": "…", "ldots": "…", "degree": "°", "textdegree": "°", "euro": "€", "lt": "<", "gt": ">"}
_SYMBOLS |= {"colon": ":", "|": "‖", "lvert": "|", "rvert": "|", "lVert": "‖", "rVert": "‖", "bmod": " mod "}
_SYMBOLS |= {"iff": "⇔", "backslash": "∖", "!": "", "-": "-", "": ""}
_SYMBOLS |= dict.fromkeys([*",;: \n", "quad", "qquad", "enspace", "thinspace", "space"], " ")
_FRACTION = re.compile(r"[dtcs]?frac|nicefrac")
_TEXT = re.compile(r"text(?:rm|bf|it|sf|tt|normal)?|mbox|emph|operatorname")
_STYLE = re.compile(r"math(?:rm|bf|it|sf|tt|cal|scr|frak|op|bin|rel)|boldsymbol|bm|boxed|fbox|underline|ce|pu|substack")
_LAYOUT = re.compile(
    r"left|right|middle|[bB]igg?[lrm]?|(?:display|text|script)style|(?:no)?limits|hline|nonumber|rm|bf"
)
_LAYOUT_WITH_ARGUMENT = re.compile(r"(?:text)?color|[hv]space|[hv]?phantom|label")
_ACCENTS = {"bar": "\u0304", "overline": "\u0305", "hat": "\u0302", "tilde": "\u0303", "vec": "\u20d7"}
_ACCENTS |= {"dot": "\u0307", "ddot": "\u0308", "cancel": "\u0336"}
_SETS = str.maketrans("CNQRZ", "ℂℕℚℝℤ")
_SCRIPTS = {
    "^": dict(zip("0123456789+-−()ni∘°′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾ⁿⁱ°°′", strict=True)),
    "_": dict(zip("0123456789+-−=ijkmn", "₀₁₂₃₄₅₆₇₈₉₊₋₋₌ᵢⱼₖₘₙ", strict=True)),
}
_MATRICES = {"matrix": "()", "pmatrix": "()", "smallmatrix": "()", "bmatrix": "[]", "vmatrix": "||", "Vmatrix": "‖‖"}
_PREFIXES = "∑∏∫∬∭∮∞∂∇¬∀∃∅∠△∘|"  # Unicode counts these as operators, but no spaces go around them.
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_UNIT = re.compile(r"[\d.,]* ?[^\W\d]+|[\d.,]+")


@dataclass(frozen=True)
class _Piece:
    text: str
    # A fraction or a root has no visible end, and a name or an unraised power would run into the next letter.
    kind: Literal["plain", "words", "name", "script", "fraction", "root", "group"] = "plain"


def as_text(latex: str) -> str:
    try:
        text = _joined(_Reader(latex).pieces())
    except RecursionError:
        return latex
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


def is_command(name: str) -> bool:
    known = _FRACTION.fullmatch(name) or _TEXT.fullmatch(name) or _STYLE.fullmatch(name)
    return bool(known or name in ("sqrt", "binom", "mathbb", *_ACCENTS) or _symbol(name))


class _Reader:
    def __init__(self, latex: str) -> None:
        self._tokens = deque(_TOKEN.findall(latex))
        self._in_words = False
        self._cell_end, self._row_end = " ", "\n"

    def pieces(self, closer: str = "") -> list[_Piece]:
        pieces: list[_Piece] = []
        while self._tokens:
            token = self._tokens.popleft()
            if token == closer or (closer == r"\end" and token.startswith(closer)):
                break
            if token == r"\over":
                return [_fraction(pieces, self.pieces(closer))]
            pieces.append(self._piece(token))
        return pieces

    def _piece(self, token: str) -> _Piece:
        if token == "{":
            return _group(self.pieces("}"))
        if token.startswith(r"\\"):
            return _Piece(self._row_end)
        if token.startswith("\\"):
            return self._command(token[1:])
        if token == "$":  # Inside words, it opens or closes a formula.
            self._in_words = not self._in_words
            return _Piece("")
        if token in _SCRIPTS and not self._in_words:
            return _Piece(_script(token, _joined(self._argument(whole_number=True))), "script")
        while token[-1].isdecimal() and self._tokens and self._tokens[0].isdecimal():
            token += self._tokens.popleft()
        if token == "&" and not self._in_words:
            return _Piece(self._cell_end)
        return _Piece(" " if token.isspace() or token == "~" else token.strip("}"))

    def _command(self, name: str) -> _Piece:
        if environment := re.fullmatch(r"(begin|end)\s*\{(.*?)\*?\}", name):
            return self._environment(environment[2]) if environment[1] == "begin" else _Piece("")
        if _FRACTION.fullmatch(name):
            return _fraction(self._argument(), self._argument())
        if name == "sqrt":
            index = _script("^", _joined(self.pieces("]"))) if self._skip("[") else ""
            return _Piece(f"{index}√{_factor(self._argument())}", "fraction" if index else "root")
        if name in ("binom", "dbinom", "tbinom"):
            return _Piece(f"C({_joined(self._argument())}, {_joined(self._argument())})")
        if _TEXT.fullmatch(name):
            was, self._in_words = self._in_words, True
            words, self._in_words = _joined(self._argument()), was
            return _Piece(words, "name" if name == "operatorname" else "words")
        return self._decoration(name) or self._symbol_or_name(name)

    def _decoration(self, name: str) -> _Piece | None:
        if _STYLE.fullmatch(name):
            styled = _group(self._argument())
            return _Piece(styled.text, "words") if styled.text.strip().isalpha() else styled
        if name == "mathbb":
            return _Piece(_joined(self._argument()).translate(_SETS))
        if name in _ACCENTS:
            under = _joined(self._argument()).strip()
            if len(under) == 1 or (under.isalnum() and name in ("overline", "cancel")):
                return _Piece("".join(letter + _ACCENTS[name] for letter in under))
            return _Piece(f"{name}({under})", "name")
        if name == "not":
            return _Piece(unicodedata.normalize("NFC", f" {_joined(self._argument()).strip()}\u0338 "))
        if name in ("pmod", "tag", "underbrace", "overbrace"):
            return _Piece(f" ({'mod ' * (name == 'pmod')}{_joined(self._argument())})")
        if _LAYOUT_WITH_ARGUMENT.fullmatch(name):
            self._argument()
            return _Piece(" " if name == "hspace" else "")
        if _LAYOUT.fullmatch(name):
            if name in ("left", "right"):
                self._skip(".")
            return _Piece("")
        return None

    def _symbol_or_name(self, name: str) -> _Piece:
        if (symbol := _symbol(name)) is not None:
            is_operator = len(symbol) == 1 and unicodedata.category(symbol) == "Sm" and symbol not in _PREFIXES
            return _Piece(f" {symbol} " if is_operator or symbol == "·" else symbol)
        while self._tokens and self._tokens[0] == "{":
            name += f"({_joined(self._argument())})"
        return _Piece(name, "name")

    def _environment(self, name: str) -> _Piece:
        if name in ("array", "tabular", "alignat", "alignedat"):
            self._argument()  # How the columns are aligned.
        outer = self._cell_end, self._row_end
        self._cell_end = " | " if name in ("array", "tabular") else ", " if name in (*_MATRICES, "cases") else " "
        self._row_end = "; " if name in (*_MATRICES, "cases") else "\n"
        inside = re.sub(r",?\s*([,;]) ", r"\1 ", _joined(self.pieces(r"\end"))).strip(" ;")
        self._cell_end, self._row_end = outer
        brackets = "()" if name == "cases" else _MATRICES.get(name)
        return _Piece(f"{brackets[0]}{inside}{brackets[1]}" if brackets else inside)

    def _argument(self, *, whole_number: bool = False) -> list[_Piece]:
        r"""The next group or token. `\frac12` takes a digit at a time, but whoever writes `2^10` means ten."""
        if self._skip("{"):
            return self.pieces("}")
        if not self._tokens or self._tokens[0] == "}":
            return []
        token = self._tokens.popleft()
        if whole_number and token == "(":
            return self.pieces(")")
        if whole_number and token == "-":
            return [_Piece(token), *self._argument(whole_number=True)]
        return [_Piece(token) if token.isdecimal() and not whole_number else self._piece(token)]

    def _skip(self, token: str) -> bool:
        while self._tokens and self._tokens[0].isspace():
            self._tokens.popleft()
        return bool(self._tokens and self._tokens[0] == token and self._tokens.popleft())


def _symbol(name: str) -> str | None:
    if name in _SYMBOLS or not name.isascii() or not name.isalpha():
        return _SYMBOLS.get(name, name)
    code = convert_symbol(f"\\{name}")
    return chr(int(code, 16)) if code else None


def _script(sign: str, text: str) -> str:
    text = " ".join(text.split())
    tight = re.sub(r" ?([-+−=]) ?", r"\1", text)
    if tight and all(letter in _SCRIPTS[sign] for letter in tight) and not re.search("[a-z]{3}", tight):
        return "".join(_SCRIPTS[sign][letter] for letter in tight)
    return f"{sign}({text})" if len(text) > 1 else sign + text


def _group(pieces: list[_Piece]) -> _Piece:
    return pieces[0] if len(pieces) == 1 else _Piece(_joined(pieces), "plain" if _is_factor(pieces) else "group")


def _fraction(above: list[_Piece], below: list[_Piece]) -> _Piece:
    top = _joined(above).strip()
    return _Piece(f"{top if _UNIT.fullmatch(top) else _factor(above)}/{_factor(below)}", "fraction")


def _factor(pieces: list[_Piece]) -> str:
    text = _joined(pieces).strip()
    return text if _is_factor(pieces) else f"({text})"


def _is_factor(pieces: list[_Piece]) -> bool:
    """Whether it is one number, letter, word or bracket, perhaps with its power and index."""
    bases = [piece for piece in pieces if piece.text.strip() and piece.kind != "script"]
    text = "".join(piece.text for piece in bases).strip()
    if _NUMBER.fullmatch(text) or re.fullmatch(r"\([^()]*\)", text):
        return len(bases) == 1 or all(piece.kind != "script" for piece in pieces[:-1])
    return len(bases) == 1 and bases[0].kind not in ("fraction", "group") and not re.search(r"[-+/ ]", text)


def _joined(pieces: list[_Piece]) -> str:
    pieces = [piece for piece in pieces if piece.text]
    written, before = [], _Piece("")
    for number, piece in enumerate(pieces):
        text = piece.text
        if text != " ":
            after = next((pieces[at] for at in range(number + 1, len(pieces)) if pieces[at].text != " "), _Piece(""))
            if _needs_brackets(before, piece, after):
                text = f"({text.strip()})"
            elif _needs_a_space(before, piece):
                text = f" {text}"
            before = _Piece(text, piece.kind)
        written.append(text)
    return "".join(written)


def _needs_brackets(before: _Piece, piece: _Piece, after: _Piece) -> bool:
    left, right = before.text.rstrip()[-1:], after.text.lstrip()[:1]
    if piece.kind not in ("fraction", "root", "group"):
        return False
    if (after.kind == "script" and right != "°") or right == "!" or (left in ("/", "÷") and piece.kind != "root"):
        return True
    if piece.kind == "group":
        return left in ("×", "·", "*") or right in ("×", "·", "*", "/", "÷")
    if after.kind != "words" and (right.isalnum() or right in ("(", "[", "√")):
        return True
    is_mixed_number = before.text.strip().isdecimal() and re.fullmatch(r"\d+/\d+", piece.text)
    follows_a_factor = before.kind != "words" and (left.isalnum() or left in (")", "]"))
    return piece.kind == "fraction" and follows_a_factor and not is_mixed_number


def _needs_a_space(before: _Piece, piece: _Piece) -> bool:
    if piece.kind == "script" or not (before.text[-1:].isalnum() and piece.text[0].isalnum()):
        return False
    unraised = before.kind == "script" and before.text[0] in _SCRIPTS
    return unraised or not {"name", "fraction"}.isdisjoint((before.kind, piece.kind))
