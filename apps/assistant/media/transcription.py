import re
from pathlib import PurePosixPath

from apps.assistant import notices
from apps.assistant.media.downloads import AttachmentFailed, downloaded
from apps.assistant.sessions import LONGEST_MESSAGE
from apps.assistant.step import Step
from apps.billing.models import Purpose
from apps.bots.models import Problem
from apps.chats.locking import committing
from apps.chats.media import Media, advance
from apps.chats.models import Message
from apps.core.text import shorten, without_tokens
from apps.llm.client import transcribe
from apps.llm.errors import Misconfigured, OverLimit, Unusable
from apps.search.indexing import reindex

LONGEST_MINUTES = 30

_EXTENSIONS = {"audio/ogg": ".ogg", "audio/mpeg": ".mp3", "audio/mp4": ".m4a", "audio/x-m4a": ".m4a"}
_EXTENSIONS |= {"video/mp4": ".mp4", "audio/flac": ".flac", "audio/wav": ".wav", "audio/x-wav": ".wav"}


def transcribe_recording(step: Step, message: Message, media: Media) -> None:
    """Append the recording's transcript to the message's text. Raises AttachmentFailed."""
    if media.seconds > LONGEST_MINUTES * 60:
        raise AttachmentFailed(notices.SOUND_TOO_LONG(step.language, minutes=LONGEST_MINUTES))
    # Providers detect the format from the file name, and some refuse Telegram's ".oga".
    extension = _EXTENSIONS.get(media.mime) or re.sub(r"[^.a-z0-9]", "", PurePosixPath(media.name.lower()).suffix)
    name = f"sound{'.ogg' if extension in ('', '.oga', '.opus') else extension}"
    try:
        with downloaded(step, media) as sound:
            words = transcribe(step.caller(Purpose.TRANSCRIPTION), name, sound, seconds=media.seconds)
    except OverLimit:
        raise
    except Misconfigured as error:
        cause = "no_transcription" if error.cause.endswith(("model_missing", "model_unset")) else error.cause
        step.report(Problem.Area.VOICE, cause, error.detail)
        raise AttachmentFailed(notices.CANNOT_HEAR(step.language)) from None
    except Unusable as error:
        step.report(Problem.Area.VOICE, error.cause, error.detail)
        raise AttachmentFailed(notices.SOUND_REFUSED(step.language)) from None
    step.succeeded(Problem.Area.VOICE)
    if not words:
        raise AttachmentFailed(notices.NO_SPEECH(step.language))
    with committing(step.chat, step.lease) as locked_chat:
        message.text = shorten(f"{message.text}\n{without_tokens(words)}".strip(), LONGEST_MESSAGE)
        advance(locked_chat, message, state="read")
        reindex(locked_chat, message)
