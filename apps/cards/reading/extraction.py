"""Asks the model what a batch says, and keeps only the valid part of its answer."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from apps.billing.metering import Caller
from apps.cards.models import LONGEST_NAME, Aspect, Card
from apps.cards.names import identity_of
from apps.cards.naming.spelling import given_keys, is_surname, words_in
from apps.cards.reading.batches import Batch
from apps.cards.reading.prompt import Briefing
from apps.core.prompts import render_prompt
from apps.core.text import fold_case, one_line, shorten, without_tokens
from apps.llm.answers import list_schema, object_schema
from apps.llm.client import ask_for_json

LONGEST_STATEMENT = 400
KINDS = ["fact", "task", "done", "decision", "question"]
MOST_ALIASES = 5
MOST_SOURCES = 10
MOST_A_MESSAGE = 20  # Statements.

_TEXT = {"type": "string"}
_SUBJECT = object_schema(
    id=_TEXT, kind={**_TEXT, "enum": Card.Kind.values}, name=_TEXT, aka=list_schema(_TEXT), who=_TEXT
)
_STATEMENT = object_schema(
    src=list_schema({"type": "integer"}),
    about=_TEXT,
    kind={**_TEXT, "enum": KINDS},
    aspect={**_TEXT, "enum": ["none", *Aspect.values]},
    text=_TEXT,
    link=_TEXT,
    repeats=_TEXT,
    replaces=_TEXT,
)
SCHEMA = object_schema(subjects=list_schema(_SUBJECT), statements=list_schema(_STATEMENT))


def _as_line(given: Any) -> Any:
    return "" if given is None else without_tokens(one_line(given)) if isinstance(given, str) else given


def _as_list(given: Any) -> Any:
    return given if isinstance(given, list) else [given] if given else []


Line = Annotated[str, BeforeValidator(_as_line)]
Lowered = BeforeValidator(lambda given: str(given).strip().lower())


def _one_of(known: Collection[str], other: str) -> BeforeValidator:
    return BeforeValidator(lambda given: kind if (kind := str(given).strip().lower()) in known else other)


def _as_numbers(given: Any) -> Any:
    """Accept message numbers also in the form that the prompt uses: "[1]"."""
    return [one.strip("[]# ") if isinstance(one, str) else one for one in _as_list(given)]


class Lenient(BaseModel):
    """Without a schema to hold them, models leave out what is empty, and write one value for a list."""

    model_config = ConfigDict(coerce_numbers_to_str=True)


class Subject(Lenient):
    id: Line = ""
    kind: Annotated[Card.Kind, _one_of(Card.Kind.values, "topic")] = Card.Kind.PERSON
    name: Line = ""
    aka: Annotated[list[Line], BeforeValidator(_as_list)] = []
    who: Line = ""


class Said(Lenient):
    src: Annotated[list[int], BeforeValidator(_as_numbers), Field(min_length=1)]
    about: Line
    kind: Annotated[str, _one_of(KINDS, "fact")] = "fact"
    aspect: Annotated[str, Lowered] = ""
    text: Annotated[Line, Field(min_length=1)]
    link: Line = ""
    repeats: Line = ""
    replaces: Line = ""


class Answer(BaseModel):
    """Each item is checked on its own, so that one bad item costs no other."""

    subjects: Annotated[list[Any], BeforeValidator(_as_list)] = []
    statements: list[Any]


@dataclass
class Findings:
    subjects: dict[str, Subject] = field(default_factory=dict)  # By id: new subjects, and new names for known ones.
    statements: list[Said] = field(default_factory=list)
    rejected: int = 0


def ask(caller: Caller, briefing: Briefing) -> Findings:
    """Ask the model about a batch and validate its answer. Raises ModelError."""
    batch = briefing.batch
    instructions = render_prompt("cards", russian=batch.chat.bot.language == "ru", again=bool(batch.rereads))
    answer = ask_for_json(caller, instructions=instructions, material=briefing.material(), schema=SCHEMA, shape=Answer)
    findings = Findings(_subjects_in(answer, briefing))
    ids = _ids_by_name(findings, briefing)
    for given in answer.statements[: MOST_A_MESSAGE * len(batch.messages)]:
        if subject := _undeclared(given, ids, batch):
            findings.subjects[subject.id], ids[fold_case(subject.name)] = subject, subject.id
        if said := _checked(given, ids, len(batch.messages)):
            findings.statements.append(said)
    findings.rejected = len(answer.statements) - len(findings.statements)
    return findings


def _subjects_in(answer: Answer, briefing: Briefing) -> dict[str, Subject]:
    found = {}
    for given in answer.subjects:
        try:
            subject = Subject.model_validate(given)
        except ValidationError:
            continue
        names = [shorten(name, LONGEST_NAME) for name in (subject.name, *subject.aka) if words_in(name)]
        key = (subject.id or subject.name).casefold()
        if names or key in briefing.subjects:
            values = {"name": next(iter(names), ""), "aka": names[1:][:MOST_ALIASES]}
            found[key] = subject.model_copy(update=values | {"who": shorten(subject.who, LONGEST_NAME)})
    return found


def _ids_by_name(findings: Findings, briefing: Briefing) -> dict[str, str]:
    """Map ids and names to subject ids, since models also refer to subjects by name. A shared name maps to ""."""
    named = [(key, subject.name) for key, subject in findings.subjects.items()]
    named += [(key, naming.title) for key, naming in briefing.names.items()]
    holders: dict[str, set[str]] = {}
    for key, name in named:
        holders.setdefault(fold_case(name), set()).add(key)
    unique = {name: keys.pop() for name, keys in holders.items() if name and len(keys) == 1}
    shared = {name: "" for name, keys in holders.items() if keys}
    return shared | unique | {fold_case(key): key for key in (*briefing.subjects, *findings.subjects)}


def _undeclared(given: Any, ids: dict[str, str], batch: Batch) -> Subject | None:
    """A subject for a name that the model used as an id without declaring it, if the batch contains that name."""
    name = _as_line(given.get("about")) if isinstance(given, dict) else None
    if (
        not isinstance(name, str)
        or fold_case(name) in ids
        or not 2 < len(name) <= LONGEST_NAME
        or re.fullmatch(r"\w\d+", name)
    ):
        return None
    is_a_person = any(given_keys(word) or is_surname(word) for word in words_in(name))
    kind = Card.Kind.PERSON if is_a_person else Card.Kind.TOPIC
    if batch.holding(identity_of(kind, name)):
        return Subject(id=f"named {fold_case(name)}", kind=kind, name=name)
    return None


def _checked(given: Any, ids: dict[str, str], count: int) -> Said | None:
    try:
        said = Said.model_validate(given)
    except ValidationError:
        return None
    if not ids.get(fold_case(said.about)) or not all(1 <= number <= count for number in said.src):
        return None
    values = {
        "src": sorted(set(said.src))[:MOST_SOURCES],
        "about": ids[fold_case(said.about)],
        "link": ids.get(fold_case(said.link), ""),
        "aspect": said.aspect if said.kind == "fact" and said.aspect in Aspect.values else "",
        "text": shorten(said.text, LONGEST_STATEMENT),
    }
    return said.model_copy(update=values)
