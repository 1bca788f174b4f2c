"""The names that people and tools give to a table's columns and speakers."""

import re
from collections.abc import Iterable

from apps.imports.readers.mapping import Role

# The names of the layouts that are read without asking. The first of each is the documented one.
_KNOWN = {
    "chat": "sessionid session chatid conversationid sessionkey "
    "сессия idсессии идентификаторсессии чат idчата идентификаторчата idдиалога",
    "speaker": "role type sender роль тип отправитель",
    "text": "content message text pagecontent document текст сообщение текстсообщения содержание содержимое",
    "time": "createdat timestamp created date time датаивремя датасоздания создано дата время",
    "order": "id номер №",
    "person": "userid telegramid fromid senderid idпользователя",
    "name": "username firstname fullname name имя имяпользователя",
    "metadata": "metadata cmetadata метаданные",
    "embedding": "embedding vector вектор эмбеддинг",
}
# Names that only fill in the form for the owner to check.
_LIKELY = {
    "chat": "chat conversation thread threadid dialog dialogid dialogue диалог беседа разговор",
    "speaker": "speaker author from who direction isbot автор кто откого говорящий",
    "text": "body msg question input usermessage вопрос реплика",
    "answer": "answer response reply output botmessage ответ",
    "time": "sentat datetime ts when когда",
    "order": "msgno messageid msgid seq no number position порядок номерсообщения",
    "person": "user client customer phone email пользователь клиент телефон",
}
ROLES = {
    **dict.fromkeys(("assistant", "ai", "bot", "model", "aimessage", "ассистент", "бот"), Role.BOT),
    **dict.fromkeys(("user", "human", "client", "customer", "humanmessage", "пользователь", "клиент"), Role.PERSON),
    **dict.fromkeys(("system", "developer", "tool", "function", "systemmessage", "toolmessage", "система"), Role.SKIP),
}


def plain(name: str) -> str:
    """A column's name without its table, case, spaces and punctuation."""
    return re.sub(r"[^\w№]|_", "", re.sub(r".*\.(?=\S)| \(\d+\)$", "", name.lower()))


def known_in(header: Iterable[str]) -> dict[str, list[str]]:
    """The columns that fit each meaning, such as "chat", the most usual first."""
    return _matches(header, _KNOWN)


def likely_in(header: Iterable[str]) -> dict[str, list[str]]:
    return _matches(header, {what: f"{_KNOWN.get(what, '')} {_LIKELY.get(what, '')}" for what in _KNOWN | _LIKELY})


def is_a_header(names: Iterable[str]) -> bool:
    """Whether these are the names of a known table's main columns."""
    known = known_in(names)
    return "text" in known and bool(known.keys() & {"chat", "metadata", "embedding"})


def is_beyond_doubt(what: str, candidates: list[str]) -> bool:
    """Whether only one column fits a meaning, or only one has its documented name."""
    return len(candidates) == 1 or [plain(name) for name in candidates].count(_KNOWN[what].split()[0]) == 1


def _matches(header: Iterable[str], names: dict[str, str]) -> dict[str, list[str]]:
    written: dict[str, list[str]] = {}
    for name in header:
        written.setdefault(plain(name), []).append(name)
    found = {what: [name for one in some.split() for name in written.get(one, ())] for what, some in names.items()}
    return {what: columns for what, columns in found.items() if columns}
