"""The documents and pictures that a bot may send, and those that went with its replies."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from uuid import UUID

from django.db.models import QuerySet

from apps.chats.models import Message
from apps.core.progress import Status
from apps.core.text import fold_case
from apps.knowledge.models import Document, Passage, SentFile
from apps.search.queries import best_of
from apps.search.question import Question
from apps.search.terms import terms_of

MOST_LISTED = 12
MOST_IN_A_REPLY = 10

_WITHOUT_BRACKETS = str.maketrans("[]", "()")


@dataclass(frozen=True)
class Sendable:
    """A bot's sendable documents by the names that the model knows them by, and the names that it is shown now."""

    documents: Mapping[str, Document]
    shown: Sequence[str]

    @property
    def listed(self) -> list[tuple[str, str]]:
        return [(name, self.documents[name].description) for name in self.shown]

    @property
    def left_out(self) -> int:
        return len(self.documents) - len(self.shown)

    def named(self, written: str) -> Document | None:
        """Models change a name's case, or drop its extension."""
        wanted = fold_case(written.translate(_WITHOUT_BRACKETS).strip("\"'«»“”*` "))
        names = {fold_case(name): document for name, document in self.documents.items()}
        if wanted in names:
            return names[wanted]
        alike = [document for name, document in names.items() if PurePosixPath(name).stem == wanted]
        return alike[0] if len(alike) == 1 else None


def sendable_of(bot_id: UUID) -> QuerySet[Document]:
    return Document.objects.filter(bot=bot_id, chat=None, sendable=True, status=Status.DONE, file__isnull=False)


def fetch_sendable(question: Question) -> Sendable | None:
    """All are shown if they are few. Otherwise those whose name, description or text suits the question are."""
    documents: dict[str, Document] = {}
    for document in sendable_of(question.bot.id).order_by("created_at"):
        documents[_free_name(document.name, documents)] = document
    if len(documents) <= MOST_LISTED:
        return Sendable(documents, list(documents)) if documents else None
    passages = Passage.objects.filter(bot=question.bot, document__in=[one.id for one in documents.values()])
    found = {passage.document_id for passage in best_of(passages, question, MOST_LISTED // 2)}

    def fit(name: str) -> tuple[bool, int]:
        words = terms_of(f"{PurePosixPath(name).stem} {documents[name].description}")
        return documents[name].id in found, len({*words} & {*question.terms})

    return Sendable(documents, sorted(documents, key=fit, reverse=True)[:MOST_LISTED])


def _free_name(name: str, taken: Iterable[str]) -> str:
    """Phones give every picture the same name, so later ones are numbered."""
    name, folded = name.translate(_WITHOUT_BRACKETS), {fold_case(one) for one in taken}
    numbered = (f"{name} ({number})" if number > 1 else name for number in range(1, len(folded) + 2))
    return next(one for one in numbered if fold_case(one) not in folded)


def attach(reply: Message, documents: Sequence[Document | None]) -> None:
    """None stands for a file that the model named and the bot does not have. The reader is told of each that fails."""
    within_limit = [*documents[:MOST_IN_A_REPLY], *([None] if len(documents) > MOST_IN_A_REPLY else [])]
    rows = [
        SentFile(
            workspace_id=reply.workspace_id,
            message=reply,
            position=position,
            document_id=document.id if document else None,
            name=document.name if document else "",
            failed=document is None,
        )
        for position, document in enumerate(within_limit)
    ]
    SentFile.objects.bulk_create(rows)


def files_of(messages: Iterable[Message]) -> dict[UUID, list[SentFile]]:
    """By the message's id. It takes no query if the messages' traces are loaded and name no files."""
    replies = [one.id for one in messages if one.role == Message.Role.ASSISTANT and _may_have_files(one)]
    found: dict[UUID, list[SentFile]] = {}
    for file in SentFile.objects.filter(message__in=replies):
        found.setdefault(file.message_id, []).append(file)
    return found


def _may_have_files(message: Message) -> bool:
    return "trace" in message.get_deferred_fields() or "files" in (message.trace or ())


def documents_behind(files: Iterable[SentFile]) -> dict[UUID, Document]:
    """Those that are still stored, by id."""
    return Document.objects.filter(file__isnull=False).in_bulk({one.document_id for one in files if one.document_id})
