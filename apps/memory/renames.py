"""Decides which stored field each line of a new memory prompt continues.

A wrong match would show one field's values under another's label in every chat, so a doubtful one is no match.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from uuid import UUID

from apps.memory.labelled_lines import FieldLine
from apps.memory.models import Field
from apps.memory.prompt import fold

Renames = Mapping[str, UUID | None]  # The id of the stored field that each label continues, or None to start empty.

# Ends the label of a retired field once another field has taken it. No label in a prompt can hold an asterisk, and
# unlike a word or a number, it does not hide the field from `/forget LABEL`.
FORMER = "*"

# Words that tell a value's form, unit or owner, and so fit many fields.
_GENERIC = re.compile(
    r"\d+\w{0,2}|\w|an|the|of|in|or|and|to|as|if|on|at|by|per|from|with|out|up|is|it|its|are|was|any|no|not|yes|one|few"
    r"|their|they|his|her|he|she|my|your|this|that|each|only|just|here|else|what|which|who|where|when|how|many|much|long"
    r"|often|whole|short|brief(?:ly)?|free|full|exact|approx\w*|current|latest|known|optional|required|empty|unknown"
    r"|(?:number|digit|integer|count|amount|total|sum|value|text|string|word|phrase|sentence|line|list|item|name|title"
    r"|date|time|day|week|month|year|hour|minute|min|second|unit|description|detail|note|comment|answer|score|rating"
    r"|point|level|scale|link|kilo|kilogram|gram|pound|lb|mile|met(?:er|re)|lit(?:er|re)|cup|dollar|euro|r[ou]+ble"
    r"|degree|comma|client|user|customer|person)s?|quantity|numeric|decimal|int|float|bool(?:ean)?|true|false|percent"
    r"|separated|format|fill|enter|today|daily|glasses|url|kg|km|cm|mm|ml|mg|oz|kcal|usd|eur|rub|pcs|[dmyh]{2,4}|[xх]+"
    r"|(?:mention|specif|provid|insert|writ|typ|stat|ask|answer|shar|nam)(?:e|es|ed|y|ied|s)?|say|says|said|told|tell|tells"
    r"|given|available|please|blank|leave|none|tbd|todo|(?:ука[жз]|заполн|впи[шс]|запи[шс]|напи[шс]|введ|назва[лн]|назов"
    r"|сказа|скаж|упомян|сообщ|уточн|неизвест|пуст|необязат|обязат)\w*|данн\w+|здесь|сюда|пока"
    r"|от|до|из|за|на|по|или|если|есть|да|нет|не|его|ее|их|что|кто|где|как|как(?:ой|ая|ое|ие)|когда|сколько|раза?|через"
    r"|числ\w+|цифр\w+|цел(?:ое|ым)|количеств\w|кол|во|сумм\w|всего|значени\w|текст\w*|строк\w+|слов\w*|фраз\w+|списо?к\w*"
    r"|имя|названи\w|дат[аыу]|время|день|дн(?:я|ей|и|ях)|сегодня|недел\w+|месяц\w*|год\w{0,2}|лет|час(?:а|ы|ов|ах)?|мин"
    r"|минут\w*|секунд\w*|единиц\w*|измерения|описани\w|комментари\w|ответ|оценк\w|балл\w*|шкал\w|уровень|ссылка|кратко"
    r"|коротко|одн(?:им|ой|о)|запятую|формат\w*|примерно|известно|кг|км|см|мм|мл|мг|гр|ккал|шт|штук\w*|руб|рубл\w+"
    r"|(?:кило)?(?:грамм|метр)\w*|литр\w*|стакан\w*|градус\w*|процент\w*|клиента|пользователя|дд|гг|гггг|чч"
)
# "Last name" and "Target weight" are added beside a field. "Pet name" may be what "Name" meant all along.
_COMPANIONS = frozenset(["last", "middle", "target", "goal", "desired", "целевой", "желаемый"])


@dataclass(frozen=True)
class Match:
    field: Field | None = None
    doubt: Field | None = None  # A stored field that the line may or may not continue. Only the owner can tell.


def is_distinctive(hint: str) -> bool:
    return not all(_GENERIC.fullmatch(word) for word in _words(hint))


def match_fields(stored: Sequence[Field], lines: Sequence[FieldLine], renames: Renames) -> list[Match]:
    """Matches each line by `renames`, else by label and hint, else by a distinctive hint, else by label alone."""
    found = _explicit_matches(stored, lines, renames)
    free = [field for field in stored if field not in found.values()]
    namesakes = {line: _namesake(line, free) for line in lines if line not in found}
    unchanged = [field for line, field in namesakes.items() if field and fold(field.hint) == fold(line.hint)]
    active = [field for field in stored if field.position is not None]
    for line, namesake in namesakes.items():
        field = None if namesake in unchanged else _with_the_hint_of(line, active, lines)
        if field in free and field not in unchanged:
            found[line] = field
    new = [line for line, field in namesakes.items() if not field and line not in found]
    doubts: dict[FieldLine, Field] = {}
    for line, field in namesakes.items():
        if field and line not in found and field not in found.values():
            found[line] = field
            for rival in (other for other in new if _qualifies(other, field)):
                doubts[rival] = field
                if _may_have_moved(field, line, rival, lines):
                    found[line], doubts[line] = None, field
    doubts = _replaced(active, lines, found, new) | doubts
    return [Match(found.get(line), doubts.get(line)) for line in lines]


def _explicit_matches(
    stored: Sequence[Field], lines: Sequence[FieldLine], renames: Renames
) -> dict[FieldLine, Field | None]:
    unclaimed: dict[UUID | None, Field] = {field.id: field for field in stored}
    told = {fold(label): field_id for label, field_id in renames.items()}
    return {line: unclaimed.pop(told[fold(line.label)], None) for line in lines if fold(line.label) in told}


def _namesake(line: FieldLine, fields: list[Field]) -> Field | None:
    """The field with the line's label. Prefers an active one, then one with the same hint, then the latest."""
    label, hint = fold(line.label), fold(line.hint)
    named = [field for field in fields if fold(field.label.rstrip(FORMER)) == label]
    return min(named, key=lambda one: (one.position is None, fold(one.hint) != hint, len(one.label)), default=None)


def _with_the_hint_of(line: FieldLine, active: list[Field], lines: Sequence[FieldLine]) -> Field | None:
    hint = fold(line.hint)
    olds = [field for field in active if fold(field.hint) == hint]
    if len(olds) != 1 or sum(fold(other.hint) == hint for other in lines) != 1:
        return None
    # A generic hint such as "<name>" still counts if it repeats the old label and another line now has that label.
    was_its_label = hint == fold(olds[0].label) and any(fold(other.label) == hint for other in lines)
    # In "Phone: <city>", the hint is only left over from "City: <city>".
    is_left_over = _words(hint) <= _words(olds[0].label) and not _words(hint) & _words(line.label)
    return olds[0] if was_its_label or (is_distinctive(hint) and not is_left_over) else None


def _replaced(
    active: list[Field], lines: Sequence[FieldLine], found: dict[FieldLine, Field | None], new: list[FieldLine]
) -> dict[FieldLine, Field]:
    """Maps each new line to the removed field in the same place: after the same remaining field, or at the top."""
    staying = set(found.values())
    gone: dict[Field | None, list[Field]] = {}
    above, replaced = None, {}
    for field in sorted(active, key=lambda field: field.position or 0):
        if field in staying:
            above = field
        else:
            gone.setdefault(above, []).append(field)
    above = None
    for line in lines:
        if line in new and gone.get(above):
            replaced[line] = gone[above].pop(0)
        above = found.get(line) or above
    return replaced


def _qualifies(line: FieldLine, field: Field) -> bool:
    """Whether the line's label adds words to the field's, as "Pet name" does to "Name"."""
    return _words(field.label) < _words(line.label)


def _may_have_moved(field: Field, namesake: FieldLine, rival: FieldLine, lines: Sequence[FieldLine]) -> bool:
    """Whether the field may have become `rival`, leaving its label to a new line."""
    if field.position is None:
        return False
    took_its_place = lines.index(rival) == field.position
    if fold(namesake.hint) != fold(field.hint):
        return took_its_place or (is_distinctive(field.hint) and not _words(field.hint) <= _words(namesake.hint))
    is_a_companion = field.daily or _words(rival.label) - _words(field.label) <= _COMPANIONS
    return took_its_place and not is_a_companion and not is_distinctive(field.hint)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", fold(text)))
