"""Getting a message's file from its channel, and telling the sender when it cannot be taken in."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from apps.assistant import notices
from apps.assistant.step import Step
from apps.chats import channels
from apps.chats.locking import committing
from apps.chats.media import Media, advance
from apps.chats.models import Message
from apps.core.jobs.leases import RetryLater, backoff
from apps.core.jobs.semaphores import Slots
from apps.core.uploads import MEGABYTE, USUAL_LIMIT

LARGEST = {"sound": USUAL_LIMIT, "document": USUAL_LIMIT, "image": 5 * MEGABYTE}
LARGE_DOWNLOAD = 2 * MEGABYTE
DOWNLOAD_RETRIES = 5

_large_download_slots = Slots(12)


class AttachmentFailed(Exception):
    """An attachment could not be read. The exception's message is the notice for the sender."""


@contextmanager
def downloaded(step: Step, media: Media) -> Iterator[bytes]:
    assert step.channel
    notice = notices.IMAGE_TOO_LARGE if media.kind == "image" else notices.TOO_LARGE
    too_large = AttachmentFailed(notice(step.language, megabytes=LARGEST[media.kind] // MEGABYTE))
    if media.size > LARGEST[media.kind]:
        raise too_large
    with _large_download_slots.take(step.lease) if media.size > LARGE_DOWNLOAD else nullcontext():
        try:
            content = step.channel.download(media.file_id, most=LARGEST[media.kind])
        except channels.TooLarge:
            raise too_large from None
        except channels.SlowDown as slow_down:
            raise RetryLater(slow_down.seconds) from None
        except (channels.Unreachable, channels.Unconfirmed):
            raise retry_or_fail(step) from None
        except (channels.Undeliverable, channels.ReaderLeft):
            raise AttachmentFailed(notices.NOT_FETCHED(step.language)) from None
        yield content


def retry_or_fail(step: Step) -> Exception:
    if step.lease.retries < DOWNLOAD_RETRIES:
        return RetryLater(backoff(step.lease.retries))
    return AttachmentFailed(notices.NOT_FETCHED(step.language))


def report_failure(step: Step, messages: Sequence[Message], failure: AttachmentFailed) -> Message:
    with committing(step.chat, step.lease) as locked_chat:
        for message in messages:
            advance(locked_chat, message, state="failed")
        return step.tell(locked_chat, str(failure), about=messages[-1])
