"""Which column of a table is which, under the names that people and tools give them."""

import re
from collections.abc import Iterable

from apps.imports.readers.records import Kind

_NAMES = {
    "id": "id",
    "session": "sessionid session chatid conversationid sessionkey",
    "role": "role type sender",
    "content": "content message text pagecontent document",
    "at": "createdat timestamp created date time",
    "metadata": "metadata cmetadata",
    "embedding": "embedding vector",
}
BOTS_ROLES = frozenset({"assistant", "ai", "bot", "model", "aimessage", "ассистент", "бот"})
USERS_ROLES = frozenset({"user", "human", "client", "customer", "humanmessage", "пользователь", "клиент"})
UNSEEN_ROLES = frozenset({"system", "developer", "tool", "function", "systemmessage", "toolmessage", "система"})


def columns_in(header: Iterable[str]) -> dict[str, str]:
    """Map each meaning, such as "session", to its column's name. Of two columns that fit, the more usual wins."""
    written = {re.sub(r"[\W_]", "", name.rpartition(".")[2].lower()): name for name in header}
    found = {what: [written[one] for one in names.split() if one in written] for what, names in _NAMES.items()}
    return {what: names[0] for what, names in found.items() if names}


def kind_of(columns: dict[str, str]) -> Kind | None:
    if "content" not in columns:
        return None
    if "session" in columns:  # Even with vectors, since one user's messages must not become the whole bot's knowledge.
        return Kind.SESSIONS
    has_a_role = columns.get("role", "").strip().lower() == "role"
    return Kind.KNOWLEDGE if columns.keys() & {"embedding", "metadata"} and not has_a_role else None
