"""Parses the fields of a memory prompt, tolerating loose formatting."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from apps.core.text import fold_case, one_line
from apps.memory.labelled_lines import (
    LONGEST_LABEL,
    FieldLine,
    IgnoredLine,
    Line,
    Reason,
    describes_a_value,
    gives_an_order,
    is_about_the_prompt,
    is_ruler,
    read_line,
    undecorated,
)

__all__ = ["LONGEST_LABEL", "ParsedPrompt", "fold", "is_ruler", "narrowed", "parse_prompt", "undecorated"]

_SECTION = re.compile(
    r"(?:(?:for )?(?:each|every) day|каждый день|ежедневно)(?: \w+){0,2}|(?:daily|per day|today|by day|diary|journal"
    r"|permanent|lasting|general|за (?:каждый )?день|по дням|на каждый день|сегодня|дневник|ежедневн\w+|постоянн\w+"
    r"|общ[еиа][ея])(?: (?:log|diary|facts|fields|data|info|entries|данные|поля|записи|сведения|факты|информация))?"
)
_TITLE = re.compile(
    r".*\b(?:card|profile|diary|journal|log|template|format|fields|memory|following|details|data|info|information|facts"
    r"|record|tracker|sheet|this|these|track|remember|keep|карточк\w+|анкет\w+|профиль|дневник|журнал|шаблон|формат|поля"
    r"|память|следующ\w+|данные|информация|сведения|досье|так|трекер|запоминать|записывай)\b.*|(?:about|об?) .+"
    r"|(?:the )?(?:owner|client|customer|user|student|patient|basics|клиент|хозяин|ученик|пациент|основное)"
)
_EXTRAS = re.compile(
    r"\b(?:(?:any|every)thing else|whatever else|other (?:\w+ )?(?:things|facts|details|information|info|notes)"
    r"|(?:any|every)thing (?:\w+ )?(?:important|useful|relevant|worth)|worth (?:knowing|remembering)"
    r"|also (?:remember|keep|note|store|save|record|track)|(?:remember|keep|note|store|save|record|track) also"
    r"|друг(?:ое|ие|ую)|проч(?:ее|ие|ую)|остальн(?:ое|ые)|вс[её],? (?:что|важное|полезное)"
    r"|(?:также|ещ[её]|кроме (?:того|этого),?) (?:запомин|сохран|записыв|отмеча)\w+"
    r"|(?:запомин|сохран|записыв|отмеча)\w+ (?:также|ещ[её]))\b",
    re.IGNORECASE,
)
_NEGATION = re.compile(r"\b(?:no|not|don't|never|nothing|ignore|skip|не|ничего|никак\w+|игнорир\w+|пропуск\w+)\b", re.I)
_FALSE_NEGATION = re.compile(r"\b(?:do not|don't|never) forget\b|\bне забы\w+", re.IGNORECASE)


@dataclass(frozen=True)
class ParsedPrompt:
    fields: tuple[FieldLine, ...]
    allows_notes: bool
    ignored: tuple[IgnoredLine, ...]
    prose: str  # The lines that hold no field.


def fold(label: str) -> str:
    """The form in which labels are compared."""
    folded = one_line(fold_case(label))
    return re.sub(r"^[^\w#]+|[\s:?.]+$", "", folded) or folded


@functools.lru_cache(maxsize=2048)
def parse_prompt(prompt: str) -> ParsedPrompt:
    lines = [read_line(line) for line in prompt.replace("\ufeff", "").splitlines()]
    listed = _listed(lines)
    refused = dict.fromkeys(_titles(lines), Reason.TITLE)
    refused |= _instructions([line for line in lines if line not in refused], listed)
    if (lone := _lone_field(lines, refused)) and not describes_a_value(lone.fields[0].hint):
        refused[lone] = Reason.INSTRUCTION if lone.certain else Reason.SENTENCE
    fields, ignored = _collect(lines, refused)
    chosen = {line for line in lines if line.fields and line not in refused}
    firm = (chosen & listed) - {lone, *_possible_titles(lines)}
    prose = "\n".join(line.text for line in lines if line not in chosen)
    # A field outside the list may also ask for notes, as "Other: anything else important" does.
    asks_for_more = _asks_for_more("\n".join(line.text for line in lines if line not in firm))
    return ParsedPrompt(fields, not fields or asks_for_more or (not firm and bool(prose.strip())), ignored, prose)


def narrowed(prompt: str, labels: Collection[str]) -> str:
    """The prompt without the lines of its other fields. Its prose stays, since that may say how to fill any field."""
    parsed, wanted = parse_prompt(prompt), set(map(fold, labels))
    prose, chosen = set(parsed.prose.splitlines()), [field for field in parsed.fields if fold(field.label) in wanted]

    def is_chosen(written: FieldLine) -> bool:
        # A label that two sections share is stored with its section's title before it.
        stored = (one for one in chosen if one.label in (written.label, f"{one.heading} {written.label}"))
        return any(one.hint == written.hint for one in stored)

    lines = (read_line(line) for line in prompt.replace("\ufeff", "").splitlines())
    return "\n".join(one.text for one in lines if one.text and (one.text in prose or any(map(is_chosen, one.fields))))


def _listed(lines: list[Line]) -> set[Line]:
    """The lines that clearly form a list of fields. If any have placeholders, only runs with one count."""
    groups = itertools.groupby(lines, lambda line: bool(line.fields) and not line.doubtful)
    runs = [list(run) for is_field, run in groups if is_field]
    with_placeholders = [run for run in runs if any(line.certain for line in run)]
    return {line for run in with_placeholders or runs for line in run}


def _titles(lines: list[Line]) -> list[Line]:
    """Lines such as "Pet card:", which introduce fields rather than being one."""
    written = [line for line in lines if line.text]
    openers = {line for before, line in itertools.pairwise([read_line(""), *lines]) if not before.fields}
    bare = [(line, following) for line, following in itertools.pairwise(written) if _is_bare(line)]
    labels = Counter(fold(field.label) for line in lines for field in line.fields)
    # Several blocks that each open with a bare label, amid fields with hints, are sections.
    in_sections = len(bare) > 1 and all(line in openers and not _is_bare(following) for line, following in bare)
    titles = []
    for line, following in bare:
        label, opens = fold(line.fields[0].label), line in openers
        nests = following.indent > line.indent or (following.bulleted and not line.bulleted)
        if not following.fields:
            is_title = opens and nests
        else:
            repeats = labels[fold(following.fields[0].label)] > 1 and not _is_bare(following)
            looks_like_one = in_sections or _TITLE.fullmatch(label)
            is_title = nests or repeats or bool(_SECTION.fullmatch(label) or (opens and looks_like_one))
            is_title |= opens and following.bulleted != line.bulleted
        if is_title:
            titles.append(line)
    return titles


def _possible_titles(lines: list[Line]) -> list[Line]:
    """Labels without a hint that may be titles: each is above a line with a hint, in a block that starts that way."""
    found, in_such_a_block = [], False
    for index, line in enumerate(lines):
        following = next((other for other in lines[index + 1 :] if other.text), None) if _is_bare(line) else None
        could_be = following is not None and bool(following.fields) and not _is_bare(following)
        if not (index and lines[index - 1].fields and not lines[index - 1].doubtful):
            in_such_a_block = could_be
        if in_such_a_block and could_be:
            found.append(line)
    return found


def _is_bare(line: Line) -> bool:
    return bool(line.fields) and not line.certain and not line.fields[0].hint


def _instructions(lines: list[Line], listed: set[Line]) -> dict[Line, Reason]:
    """Outside the list of fields, rejects orders such as "Language: answer in Russian" and sentences with a dash."""
    found = {}
    for line in lines:
        if line.fields and line not in listed:
            if gives_an_order(line.fields[0].hint):
                found[line] = Reason.INSTRUCTION
            elif line.dashed and not (line.bulleted or describes_a_value(line.fields[0].hint)):
                found[line] = Reason.SENTENCE
    return found


def _lone_field(lines: list[Line], refused: dict[Line, Reason]) -> Line | None:
    """Amid prose, a single `Label: words` or `Format: <...>` may be an instruction rather than the only field."""
    chosen = [line for line in lines if line.fields and line not in refused]
    if len({fold(field.label) for line in chosen for field in line.fields}) != 1:
        return None
    line = chosen[0]
    if line.certain:
        return line if is_about_the_prompt(line.fields[0].label) else None
    others = [other for other in lines if other.text and other is not line and refused.get(other) != Reason.TITLE]
    is_all_there_is = not others and "," not in line.text
    return None if line.bulleted or is_all_there_is else line


def _collect(lines: list[Line], refused: dict[Line, Reason]) -> tuple[tuple[FieldLine, ...], tuple[IgnoredLine, ...]]:
    fields: dict[str, FieldLine] = {}
    ignored: list[IgnoredLine] = []
    section = heading = ""
    blank = read_line("")
    for before, line, after in zip([blank, *lines], lines, [*lines[1:], blank], strict=False):
        if line in refused:
            ignored.append(IgnoredLine(line.text, refused[line]))
        if refused.get(line) == Reason.TITLE:
            section = heading = line.fields[0].label
        elif line.fields and line not in refused:
            for field in line.fields:
                label = field.label
                if section and fold(label) in fields:  # As in "Owner:" and "Pet:", each with a "Name".
                    label = f"{section} {label}"
                if fold(label) in fields or len(label) > LONGEST_LABEL:
                    text = line.text if len(line.fields) == 1 else f"{field.label}: {field.hint}"
                    ignored.append(IgnoredLine(text, Reason.DUPLICATE))
                else:
                    fields[fold(label)] = FieldLine(label, field.hint, heading)
        elif _lacks_a_colon(before, line, after):
            ignored.append(IgnoredLine(line.text, Reason.NO_COLON))
        elif line.text or (before.fields and before not in refused):
            section, heading = "", line.text
        ignored += line.ignored
    return tuple(fields.values()), tuple(ignored)


def _lacks_a_colon(before: Line, line: Line, after: Line) -> bool:
    """Whether the line is a few words in a list, which the owner may have meant as a field."""
    if not _is_a_few_words(line) or _SECTION.fullmatch(fold(line.text)) or _EXTRAS.search(line.text):
        return False
    return _is_a_few_words(before) or _is_a_few_words(after) or (bool(before.fields) and not _is_bare(before))


def _is_a_few_words(line: Line) -> bool:
    is_short = 0 < len(line.text.split()) <= 5 and not line.text.endswith((".", "!"))
    return is_short and not (line.fields or line.ignored)


def _asks_for_more(prose: str) -> bool:
    """Whether the prose asks to keep "anything else", with no negation before that phrase or in its clause."""
    for sentence in re.split(r"[.!?;\n]|,? but |, но ", _FALSE_NEGATION.sub("", prose.replace("’", "'"))):
        if found := _EXTRAS.search(sentence):
            after = re.split(r",| and | и ", sentence[found.end() :])[0]
            if not _NEGATION.search(sentence[: found.end()] + after):
                return True
    return False
