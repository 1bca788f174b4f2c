"""Reads one line of a memory prompt: the fields in it, or why its label makes none."""

import re
from dataclasses import dataclass

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _

from apps.core.text import one_line

LONGEST_LABEL = 60
_MOST_WORDS = 10
_MOST_PLAIN_WORDS = 5

_BULLET = re.compile(r"^\s*(?:[-*+•·▪◦‣–—>#]+|\(?\d{1,2}[.)](?!\d))\s*")
_RULER = re.compile(r"^\s*(?:[-=_*~—–─━.#+]\s*){3,}$|^\s*(?:```|\"\"\")\w*\s*$")
_EMPHASIS = re.compile(r"\*+|`|(?<![\w_])__(?=[^\W_])|(?<=[^\W_])__(?![\w_])")
_PLACEHOLDER = re.compile(
    r"(?:[:：=]|\s[-–—])\s*(?:<+([^<>]*)>+|\[+([^\[\]]*)\]+|\{+([^{}]*)\}+|\(([^()]*)\)|«([^«»]*)»|…|\.{3,}|_{2,})"
    r"|\s(?:<([^<>]+)>|\[([^\[\]]+)\]|\{([^{}]+)\})\s*[.,;]?$"
)
# The colon in a URL or in a time of day does not end a label.
_PLAIN = re.compile(r"([^:：]+?)\s*([:：](?!//)(?!(?<=\d:)\d\d)|\s[-–—]\s)(.*)")
_VERB = (
    r"(?:keep|remember|store|save|track|record|write|use|fill|include|invent"
    r"|(?:веди|запоминай|запомни|храни|сохраняй|записывай|пиши|используй|заполняй|отслеживай|выдумывай)(?:те)?"
    r"|запоминать|хранить|сохранять|записывать)\b"
)
_PROHIBITION = re.compile(rf"(?:please )?(?:never|do not|don['’]t|(?:никогда )?не) {_VERB}", re.IGNORECASE)
_INSTRUCTION = re.compile(
    rf"{_VERB}|(?:please|never|always|do not|don['’]t|only|also|if|you|here"
    r"|пожалуйста|никогда|всегда|только|также|если|ты|вот)\b",
    re.IGNORECASE,
)
_NOUN_LIKE_A_VERB = re.compile(r"store|record|track|use|use cases?|track record|store \w+|only child", re.IGNORECASE)
_REMARK = re.compile(
    r"(?:memory |output )?(?:template|fields|example|for example|important|note|rules?|instructions?"
    r"|шаблон|поля|пример|например|важно|примечание|правил[ао]|инструкция)(?: памяти)?"
    r"|(?:memory|output) (?:format|tone|length|style)|(?:формат|тон|длина|стиль) памяти",
    re.IGNORECASE,
)
_MANNER = re.compile(r"format|tone|length|style|формат|тон|длина|стиль", re.IGNORECASE)
_ABOUT_WRITING = re.compile(
    r"\b(?:brief|short\b(?! or)|concise|terse|neutral|friendly|polite|bullet|list\b|characters|words|sentences?|lines?"
    r"|json|markdown|plain|third person|кратк|коротк|лаконичн|нейтральн|дружелюбн|вежлив|списо?к|символ|знаков|слов\b"
    r"|предложени|строк|без оценок|без воды)",
    re.IGNORECASE,
)
_ORDER = re.compile(
    r"(?:always |всегда )?(?:be|answer|reply|respond|speak|write in|keep it|будь|отвечай|говори|пиши)(?:те)?\b",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"(?:what|which|who|whom|whose|where|when|why|how|whether|number of|times"
    r"|(?:(?:во|о|в|на|с|из|для) )?(?:что|чего|ч[её]м|кто|кого|кем|где|куда|когда|зачем|почему|сколько|как\w{0,3}))\b",
    re.IGNORECASE,
)
_ABOUT_A_PERSON = re.compile(r"^(?:any|anything|люб[ыоа]\w+)\b|\b(?:they|their|he|his|she|her|его|е[её]|их)\b", re.I)


class Reason(TextChoices):
    """Why a line that looks like a field was ignored, and how to make it a field."""

    TITLE = "title", _("A title for the lines below. To make it a field, write it as “Label: <hint>”.")
    INSTRUCTION = "instruction", _("An instruction to the bot. To make it a field, write it as “Label: <hint>”.")
    PROHIBITION = "prohibition", _("It says what not to keep. To make it a field, leave out the “never” or “do not”.")
    SENTENCE = "sentence", _("It reads as a sentence. To make it a field, write it as “Label: <hint>”.")
    DUPLICATE = "duplicate", _("A field above has the same label. To keep both, give this one another.")
    TOO_LONG = "too_long", _("The label is too long. Shorten it to 10 words and 60 characters.")
    NO_LETTERS = "no_letters", _("The label has no letters. Put a word before the colon.")
    NO_COLON = "no_colon", _("It has no colon. To make it a field, put one after the label.")
    UNSAVED = "unsaved", _("It was no field when the prompt was saved. Save the prompt again to make it one.")


@dataclass(frozen=True)
class FieldLine:
    label: str
    hint: str
    heading: str = ""  # The nearest title or sentence above the field.


@dataclass(frozen=True)
class IgnoredLine:
    text: str
    reason: Reason


@dataclass(frozen=True, eq=False)
class Line:
    text: str
    bulleted: bool
    indent: int
    fields: tuple[FieldLine, ...] = ()
    ignored: tuple[IgnoredLine, ...] = ()
    certain: bool = False  # It has a placeholder, so it cannot be a sentence that happens to hold a colon.
    doubtful: bool = False  # Its label could also open an instruction, as "Style" could.
    dashed: bool = False  # A dash stands in place of the colon.


def undecorated(line: str) -> str:
    return one_line(_BULLET.sub("", _EMPHASIS.sub("", line)))


def is_ruler(line: str) -> bool:
    return bool(_RULER.match(line))


def describes_a_value(hint: str) -> bool:
    """Whether the hint describes a value, like "what they cannot eat", rather than giving an order."""
    commands = _INSTRUCTION.match(hint) or gives_an_order(hint)
    return not commands and bool(_QUESTION.match(hint) or _ABOUT_A_PERSON.search(hint))


def gives_an_order(hint: str) -> bool:
    return bool(_ORDER.match(hint))


def is_about_the_prompt(label: str) -> bool:
    return bool(_REMARK.fullmatch(label) or _MANNER.fullmatch(label))


def read_line(raw: str) -> Line:
    text = "" if is_ruler(raw) else undecorated(raw)
    bulleted, indent = bool(_BULLET.match(raw.replace("**", ""))), len(raw) - len(raw.lstrip())
    fields, ignored = _with_placeholders(text)
    if fields:
        return Line(text, bulleted, indent, tuple(fields), tuple(ignored), certain=True)
    if not (plain := _PLAIN.fullmatch(text)):
        return Line(text, bulleted, indent, ignored=tuple(ignored))
    label, hint, dashed = plain[1], plain[3].strip(), plain[2] not in ":："
    if not (reason := _plain_fault(label, hint)):
        doubtful = not _is_plain_label(label)
        return Line(text, bulleted, indent, (FieldLine(label, hint),), doubtful=doubtful, dashed=dashed)
    if dashed and reason in (Reason.SENTENCE, Reason.TOO_LONG) and not (bulleted or ignored):
        return Line(text, bulleted, indent)
    if not hint and reason in (Reason.INSTRUCTION, Reason.SENTENCE):
        reason = Reason.TITLE
    return Line(text, bulleted, indent, ignored=(IgnoredLine(text, reason),))


def _with_placeholders(text: str) -> tuple[list[FieldLine], list[IgnoredLine]]:
    fields, ignored, start = [], [], 0
    for found in _PLACEHOLDER.finditer(text):
        before, hint = text[start : found.start()], next(filter(None, found.groups()), "").strip()
        label, start = re.split(r"[:：]|[.!] (?=[A-ZА-ЯЁ])", before)[-1].strip(" ,;|."), found.end()
        whole, after_a_space = (before + found[0]).strip(" ,;|."), found[0][0] == " "
        plain = _PLAIN.fullmatch(whole)
        if after_a_space and plain and plain[2] in ":：" and _is_plain_label(plain[1]) and not label[:1].isupper():
            fields.append(FieldLine(plain[1], plain[3].strip()))  # As in "Weight: in kilos <a number>".
        elif reason := _fault(label) or (_plain_fault(label, "") if after_a_space else None):
            ignored.append(IgnoredLine(whole, reason))
        else:
            fields.append(FieldLine(label, hint))
    rest = re.fullmatch(r"\s*[,;|.]\s*(.+)", text[start:]) if fields else None
    if rest and (plain := _PLAIN.fullmatch(rest[1])) and plain[2] in ":：":  # As in "Name: <name>, City: where".
        if reason := _plain_fault(plain[1], plain[3].strip()) or (None if plain[1][0].isupper() else Reason.SENTENCE):
            ignored.append(IgnoredLine(rest[1], reason))
        else:
            fields.append(FieldLine(plain[1], plain[3].strip()))
    return fields, ignored


def _fault(label: str) -> Reason | None:
    """The reason, if any, why the label cannot be a field even with a placeholder after it."""
    if _PROHIBITION.match(label):
        return Reason.PROHIBITION
    if len(label) > LONGEST_LABEL or len(label.split()) > _MOST_WORDS:
        return Reason.TOO_LONG
    return None if any(map(str.isalpha, label)) else Reason.NO_LETTERS


def _plain_fault(label: str, hint: str) -> Reason | None:
    if reason := _fault(label):
        return Reason.INSTRUCTION if reason == Reason.TOO_LONG and _INSTRUCTION.match(label) else reason
    if _PROHIBITION.match(hint):
        return Reason.PROHIBITION
    if _MANNER.fullmatch(label):
        instructs = _ABOUT_WRITING.search(hint) or _INSTRUCTION.match(hint) or gives_an_order(hint)
        return Reason.INSTRUCTION if instructs and not describes_a_value(hint) else None
    if _NOUN_LIKE_A_VERB.fullmatch(label):
        return None if describes_a_value(hint) and "," not in hint else Reason.INSTRUCTION
    if _REMARK.fullmatch(label):
        is_a_note = label.casefold() in ("note", "примечание") and describes_a_value(hint) and not hint.endswith(".")
        return None if is_a_note else Reason.INSTRUCTION
    if _INSTRUCTION.match(label):
        return Reason.INSTRUCTION
    is_a_label = len(label.split()) <= _MOST_PLAIN_WORDS or describes_a_value(hint) or _QUESTION.match(label)
    return None if is_a_label else Reason.SENTENCE


def _is_plain_label(label: str) -> bool:
    short = len(label.split()) <= _MOST_PLAIN_WORDS
    return short and not (_fault(label) or _INSTRUCTION.match(label) or is_about_the_prompt(label))
