"""Hearing, seeing and reading what came with a turn's messages. Each result is stored, so a retry pays for none again.

Every function here returns the notice that it stored, if it had something to say. The turn then runs again.
"""

import base64
import io
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta
from pathlib import PurePosixPath

from django.utils import timezone, translation

from apps.assistant import notices
from apps.assistant.sessions import LONGEST_MESSAGE
from apps.assistant.step import Step
from apps.billing.models import Purpose
from apps.bots.causes import explain
from apps.bots.models import Problem
from apps.chats import channels
from apps.chats.locking import Outdated, committing
from apps.chats.media import Media, advance, media_of
from apps.chats.models import Message
from apps.core.files import StorageIsDown, storing
from apps.core.jobs.leases import RetryLater, backoff
from apps.core.jobs.slots import one_of
from apps.core.progress import Status
from apps.core.prompts import render_prompt
from apps.core.text import one_line, shorten, without_tokens
from apps.core.uploads import MEGABYTE, USUAL_LIMIT
from apps.knowledge.documents import Unacceptable, add_document, check_acceptable
from apps.knowledge.models import Document
from apps.knowledge.reading import give_up
from apps.llm.client import Request, complete, transcribe, with_images
from apps.llm.errors import Blind, Blocked, Misconfigured, OverLimit, Rejected, Unusable
from apps.search.indexing import reindex

MOST_IMAGES = 10  # An album's.
LARGEST = {"sound": USUAL_LIMIT, "document": USUAL_LIMIT, "image": 5 * MEGABYTE}
HEAVY = 2 * MEGABYTE
LONGEST_DESCRIPTION = 500
DOWNLOAD_RETRIES = 5
LONGEST_READING = timedelta(minutes=5)

_EXTENSIONS = {"audio/ogg": ".ogg", "audio/mpeg": ".mp3", "audio/mp4": ".m4a", "audio/x-m4a": ".m4a"}
_EXTENSIONS |= {"video/mp4": ".mp4", "audio/flac": ".flac", "audio/wav": ".wav", "audio/x-wav": ".wav"}
_heavy_places = threading.BoundedSemaphore(6)


class Failed(Exception):
    """With the words for the sender."""


def take_in(step: Step) -> Message | None:
    """Sounds and documents, in order."""
    for message in step.new:
        media = media_of(message)
        if not media or media.kind == "image" or media.state in ("read", "failed"):
            continue
        try:
            if media.kind == "document":
                return _read(step, message, media)
            _hear(step, message, media)
        except Failed as failure:
            return _fail(step, [message], failure)
    return None


def look(step: Step) -> list[str] | Message:
    """The images as data URLs. They are described first, so that rules and passages can be found for them."""
    photos = [(m, media) for m in step.new if (media := media_of(m)) and media.kind == "image"]
    photos, images = [(message, media) for message, media in photos if media.state != "failed"], []
    for message, media in photos:
        try:
            with _downloaded(step, media) as content:
                images.append(f"data:{media.mime};base64,{base64.b64encode(content).decode()}")
        except Failed as failure:
            return _fail(step, [message], failure)
    unseen = {message: image for (message, media), image in zip(photos, images, strict=True) if media.state == "new"}
    try:
        if unseen:
            _describe(step, unseen)
    except Failed as failure:
        return _fail(step, list(unseen), failure)
    return images


def _hear(step: Step, message: Message, media: Media) -> None:
    # Providers go by the name, and some refuse Telegram's ".oga".
    extension = _EXTENSIONS.get(media.mime) or re.sub(r"[^.a-z0-9]", "", PurePosixPath(media.name.lower()).suffix)
    name = f"sound{'.ogg' if extension in ('', '.oga', '.opus') else extension}"
    try:
        with _downloaded(step, media) as sound:
            words = transcribe(step.caller(Purpose.TRANSCRIPTION), name, sound, seconds=media.seconds)
    except OverLimit:
        raise
    except Misconfigured as error:
        cause = "no_transcription" if error.cause.endswith(("model_missing", "model_unset")) else error.cause
        step.report(Problem.Area.VOICE, cause, error.detail)
        raise Failed(notices.CANNOT_HEAR(step.language)) from None
    except Unusable as error:
        step.report(Problem.Area.VOICE, error.cause, error.detail)
        raise Failed(notices.SOUND_REFUSED(step.language)) from None
    if not words:
        raise Failed(notices.NO_SPEECH(step.language))
    with committing(step.chat, step.lease):
        message.text = shorten(f"{message.text}\n{without_tokens(words)}".strip(), LONGEST_MESSAGE)
        advance(message, state="read")
        reindex(step.chat, message)


def _describe(step: Step, images: dict[Message, str]) -> None:
    """By the bot's own model, which is the one that has to see them for the reply."""
    content = with_images(render_prompt("photos", count=len(images), russian=step.language == "ru"), [*images.values()])
    try:
        text = complete(
            step.caller(Purpose.PHOTOS), Request([{"role": "user", "content": content}], step.chat.bot.model)
        ).text
    except (Blind, Rejected) as error:
        step.report(Problem.Area.PHOTOS, "model_blind", error.detail)
        raise Failed(notices.CANNOT_SEE(step.language)) from None
    except Blocked:
        raise Failed(notices.FOR_CAUSE["model_refusal"](step.language)) from None
    except Unusable:  # The reply may still work, and matters more.
        text = ""
    lines = [re.sub(r"^\d+[.)] +", "", line.strip()) for line in text.splitlines() if line.strip()]
    with committing(step.chat, step.lease):
        for number, message in enumerate(images):
            description = lines[number] if len(lines) == len(images) else "" if number else text
            message.description = shorten(without_tokens(one_line(description)), LONGEST_DESCRIPTION)
            advance(message, state="read")
            reindex(step.chat, message)


def _read(step: Step, message: Message, media: Media) -> Message:
    """The turn waits for the reading, so that a question which comes with the file or after it finds the passages."""
    if media.state == "new":
        media = _store(step, message, media)
    document = Document.objects.select_related("chat").filter(id=media.document).first()
    if document and document.is_unfinished:
        if timezone.now() - document.created_at > LONGEST_READING:
            with suppress(Outdated):
                give_up(document, "file_too_complex")
        raise RetryLater(2)
    if document is None or document.status == Status.FAILED:
        raise _unreadable(step, document.cause if document else "file_gone")
    said = [notices.DOCUMENT_READ(step.language, name=document.name)]
    if document.scanned_pages:
        said.append(notices.PAGES_SKIPPED(step.language, count=document.scanned_pages, pages=document.pages))
    with committing(step.chat, step.lease):
        advance(message, state="read")
        return step.tell(" ".join(said), about=message, kind=Message.Kind.LISTING)


def _store(step: Step, message: Message, media: Media) -> Media:
    chat = step.chat
    if not step.allowed.memory:
        raise Failed(notices.DOCUMENTS_OFF(step.language))
    try:
        check_acceptable(chat.bot, chat, message.description, media.size)
        with (
            _downloaded(step, media) as content,
            storing(io.BytesIO(content), chat.workspace_id) as file,
            committing(chat, step.lease),
        ):
            values = {"name": message.description, "chat": chat, "source": message}
            document = add_document(chat.bot, file, io.BytesIO(content), **values)
            advance(message, state="reading", document=str(document.id))
    except Unacceptable as refusal:
        raise _unreadable(step, refusal.code) from None
    except StorageIsDown:
        raise _later(step) from None
    return Media(**message.media)


@contextmanager
def _downloaded(step: Step, media: Media) -> Iterator[bytes]:
    assert step.channel
    too_large = Failed(notices.TOO_LARGE(step.language, megabytes=LARGEST[media.kind] // MEGABYTE))
    if media.size > LARGEST[media.kind]:
        raise too_large
    with one_of(_heavy_places) if media.size > HEAVY else nullcontext():
        try:
            content = step.channel.download(media.file_id, most=LARGEST[media.kind])
        except channels.TooLarge:
            raise too_large from None
        except channels.SlowDown as slow_down:
            raise RetryLater(slow_down.seconds) from None
        except (channels.Unreachable, channels.Unconfirmed):
            raise _later(step) from None
        except (channels.Undeliverable, channels.ReaderLeft):
            raise Failed(notices.NOT_FETCHED(step.language)) from None
        yield content


def _later(step: Step) -> Exception:
    if step.lease.retries < DOWNLOAD_RETRIES:
        return RetryLater(backoff(step.lease.retries))
    return Failed(notices.NOT_FETCHED(step.language))


def _unreadable(step: Step, cause: str) -> Failed:
    with translation.override(step.language):
        return Failed(notices.DOCUMENT_UNREAD(step.language, cause=explain(cause)))


def _fail(step: Step, messages: Sequence[Message], failure: Failed) -> Message:
    with committing(step.chat, step.lease):
        for message in messages:
            advance(message, state="failed")
        return step.tell(str(failure), about=messages[-1])
