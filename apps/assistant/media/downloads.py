"""Getting a message's file from its channel, and telling the sender when it cannot be taken in."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from apps.assistant import notices
from apps.assistant.step import Step
from apps.chats import channels
from apps.chats.locking import committing
from apps.chats.media import Media, advance
from apps.chats.models import Message
from apps.core.jobs.leases import RetryLater, backoff
from apps.core.jobs.semaphores import one_of
from apps.core.uploads import MEGABYTE, USUAL_LIMIT

LARGEST = {"sound": USUAL_LIMIT, "document": USUAL_LIMIT, "image": 5 * MEGABYTE}
HEAVY = 2 * MEGABYTE
DOWNLOAD_RETRIES = 5

_heavy_places = threading.BoundedSemaphore(6)


class Failed(Exception):
    """With the words for the sender."""


@contextmanager
def downloaded(step: Step, media: Media) -> Iterator[bytes]:
    assert step.channel
    notice = notices.IMAGE_TOO_LARGE if media.kind == "image" else notices.TOO_LARGE
    too_large = Failed(notice(step.language, megabytes=LARGEST[media.kind] // MEGABYTE))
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
            raise later(step) from None
        except (channels.Undeliverable, channels.ReaderLeft):
            raise Failed(notices.NOT_FETCHED(step.language)) from None
        yield content


def later(step: Step) -> Exception:
    if step.lease.retries < DOWNLOAD_RETRIES:
        return RetryLater(backoff(step.lease.retries))
    return Failed(notices.NOT_FETCHED(step.language))


def fail(step: Step, messages: Sequence[Message], failure: Failed) -> Message:
    with committing(step.chat, step.lease) as locked_chat:
        for message in messages:
            advance(locked_chat, message, state="failed")
        return step.tell(locked_chat, str(failure), about=messages[-1])
