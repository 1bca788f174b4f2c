from apps.assistant.media.documents import acknowledge, document_of
from apps.assistant.media.downloads import AttachmentFailed, report_failure
from apps.assistant.media.photos import data_url, describe
from apps.assistant.media.transcription import transcribe_recording
from apps.assistant.step import Step
from apps.billing.daily_share import charging
from apps.chats import dialog
from apps.chats.daily_share import share_of
from apps.chats.intake import LONGEST_QUOTE
from apps.chats.locking import committing
from apps.chats.media import Media, advance, media_of
from apps.chats.models import Message
from apps.core.text import shorten


def read_attachments(step: Step) -> Message | None:
    """Read recordings, documents and quoted attachments. Return a notice if one is due; the turn then runs again."""
    for message in step.new:
        media = media_of(message)
        if not media or media.kind == "image" or media.state in ("read", "failed"):
            continue
        try:
            if media.kind == "document":
                return acknowledge(step, message, document_of(step, message, media))
            with charging(share_of(step.chat, [message])):
                (transcribe_recording if media.kind == "sound" else _read_quoted_attachment)(step, message, media)
        except AttachmentFailed as failure:
            return report_failure(step, [message], failure)
    return None


def _read_quoted_attachment(step: Step, reply: Message, pointer: Media) -> None:
    """Read the attachment that `reply` quotes. The result is stored on the original, so its sender can erase it."""
    original = dialog.dialog_of(step.chat).filter(id=pointer.file_id).first()
    found: dict[str, object] = {}
    if original and original not in step.new and (media := media_of(original)):
        if media.kind == "document":
            found = {"document": str(document_of(step, original, media).id)}
        elif media.kind == "image":
            found = {"kind": media.kind, "file_id": media.file_id, "mime": media.mime, "size": media.size}
            if media.state != "read":
                describe(step, {original: data_url(step, media)})
        elif media.kind == "sound" and media.state != "read":
            transcribe_recording(step, original, media)
        speaker = f"{dialog.speaker_of(step.chat, original)}: " * step.chat.is_group
        reply.quote = shorten(speaker + dialog.words_of(step.chat, original), LONGEST_QUOTE)
    with committing(step.chat, step.lease) as locked_chat:
        reply.save(update_fields=["quote"])
        advance(locked_chat, reply, state="read", **found)
