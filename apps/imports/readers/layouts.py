"""Recognises the layouts that are read without asking, and suggests a mapping for any other table."""

import re
from dataclasses import replace

from apps.imports.readers.cells import is_null, looks_like_a_time, looks_like_a_value
from apps.imports.readers.columns import ROLES, is_beyond_doubt, known_in, likely_in, plain
from apps.imports.readers.mapping import KNOWLEDGE_COLUMNS, Json, Mapping, Role, Table
from apps.imports.readers.records import Kind, as_name

_ROLE_IN_JSON = re.compile(r'\s*\{.*?"(?:type|role)"\s*:\s*"(\w+)"', re.DOTALL | re.IGNORECASE)
_OF_A_DOCUMENT = ("title", "source", "url", "type", "updatedat")


def known_layout(table: Table, rows: list[Json]) -> Mapping | None:
    """The table's mapping, if its header or its first `rows` leave no doubt about it."""
    if not table.has_names:
        return _without_a_header(table.columns, rows)
    known = known_in(table.columns)
    if "text" not in known or not all(
        is_beyond_doubt(what, known[what]) for what in known.keys() & {"chat", "speaker", "text"}
    ):
        return None
    mapping = _first_of(known, rows)
    if "chat" in known:  # Even with vectors, since one user's messages must not become the whole bot's knowledge.
        # A second id, such as chat_id beside session_id, shows whether a session holds two people.
        return replace(
            mapping, person=mapping.person or next((one for one in known["chat"] if plain(one) == "chatid"), "")
        )
    return _as_knowledge(mapping) if _holds_documents(table.columns, known) else None


def suggested_layout(table: Table, rows: list[Json]) -> Mapping:
    likely = likely_in(table.columns)
    mapping = _first_of(likely, rows)
    if "embedding" in likely and not likely.keys() & {"chat", "speaker", "person"}:
        return _as_knowledge(mapping)
    if not table.has_names:
        speakers = (name for name in table.columns if all(as_name(row.get(name)).lower() in ROLES for row in rows))
        return Mapping(speaker=next(speakers, ""))
    return replace(mapping, chat=mapping.chat or mapping.person, answer="" if mapping.speaker else mapping.answer)


def holds_numbers(rows: list[Json], column: str) -> bool:
    return any(re.fullmatch(r"""['="]*\d[\d ,]*(\.0+|\.\d+E\+\d+)?"?""", cell) for cell in _cells(rows, column))


def _first_of(candidates: dict[str, list[str]], rows: list[Json]) -> Mapping:
    mapping = Mapping()
    for what in candidates.keys() - {"embedding"}:
        setattr(mapping, what, candidates[what][0])
    if not holds_numbers(rows, mapping.order):
        mapping.order = ""
    if not any(":" in value for value in _cells(rows, mapping.time)):
        clocks = (one for one in candidates.get("time", ()) if re.match(r"\d\d?:\d\d", "".join(_cells(rows, one)[:1])))
        mapping.clock = next(clocks, "")
    return mapping


def _as_knowledge(mapping: Mapping) -> Mapping:
    return Mapping(Kind.KNOWLEDGE.value, **{what: getattr(mapping, what) for what in KNOWLEDGE_COLUMNS})


def _holds_documents(columns: list[str], known: dict[str, list[str]]) -> bool:
    """Whether this is a vector table. Everybody is told what one holds, so any sign of a dialog rules it out."""
    others = [name for name in columns if plain(name) not in _OF_A_DOCUMENT]
    if likely_in(others).keys() & {"chat", "speaker", "person", "answer"}:
        return False
    return "embedding" in known or ("metadata" in known and set(others) <= {n for some in known.values() for n in some})


def _without_a_header(columns: list[str], rows: list[Json]) -> Mapping | None:
    """A table of sessions in the documented order of columns, with or without the id."""
    for order, (chat, *rest) in (("", columns), (columns[0], columns[1:])):
        for meanings in (("text", "time"), ("speaker", "text", "time", "metadata")):
            mapping = Mapping(chat=chat, order=order)
            for what, name in zip(meanings, rest, strict=False):
                setattr(mapping, what, name)
            if mapping.text and len(rest) <= len(meanings) and _fits(mapping, rows):
                return mapping
    return None


def _fits(mapping: Mapping, rows: list[Json]) -> bool:
    if mapping.speaker:
        roles = [ROLES.get(as_name(row.get(mapping.speaker)).lower()) for row in rows]
    else:
        found = (_ROLE_IN_JSON.match(row.get(mapping.text, "")) for row in rows)
        roles = [ROLES.get(one[1].lower()) if one else None for one in found]
    chats = [row.get(mapping.chat, "") for row in rows]
    asked, answered = (
        {c for c, role in zip(chats, roles, strict=True) if role == one} for one in (Role.PERSON, Role.BOT)
    )
    ids = _cells(rows, mapping.order)
    return (
        all(roles)
        # A column of row numbers or of times, if taken for the chat, would not hold both sides of a dialog.
        and len(asked & answered) * 2 >= len(answered) > 0
        and not any(map(looks_like_a_time, (chat for chat in chats if not chat.strip("- ").isdecimal())))
        # An id never repeats, while a chat's number before a message's does.
        and (not mapping.order or (len(set(ids)) == len(rows) and all(one.isdecimal() for one in ids)))
        and not (mapping.speaker and all(map(looks_like_a_value, _cells(rows, mapping.text))))
        and all(map(looks_like_a_time, _cells(rows, mapping.time)))
        and all(one.startswith("{") for one in _cells(rows, mapping.metadata))
    )


def _cells(rows: list[Json], column: str) -> list[str]:
    return [str(row[column]).strip() for row in rows if not is_null(row.get(column))]
