import base64
import itertools
import re

from apps.assistant import notices
from apps.assistant.media.downloads import AttachmentFailed, downloaded, report_failure
from apps.assistant.step import Step
from apps.billing.daily_share import charging
from apps.billing.models import Purpose
from apps.bots.endings import Success
from apps.bots.models import Problem
from apps.chats.daily_share import share_of
from apps.chats.locking import committing
from apps.chats.media import Media, advance, media_of
from apps.chats.models import Message
from apps.core.prompts import render_prompt
from apps.core.text import one_line, shorten, without_tokens
from apps.llm.client import Request, complete, with_images
from apps.llm.errors import Blocked, NoVision, Rejected, Unusable
from apps.search.indexing import reindex

MOST_IMAGES = 10  # The size of a Telegram album.
LONGEST_DESCRIPTION = 500


def read_photos(step: Step) -> list[str] | Message:
    """Return the images as data URLs, or a notice. They are described first, so that rules can be found for them."""
    photos = [(m, media) for m in step.new if (media := media_of(m)) and media.kind == "image"]
    photos, images = [(message, media) for message, media in photos if media.state != "failed"], []
    for message, media in photos:
        try:
            images.append(data_url(step, media))
        except AttachmentFailed as failure:
            return report_failure(step, [message], failure)
    unseen = {message: image for (message, media), image in zip(photos, images, strict=True) if media.state == "new"}
    for _, run in itertools.groupby(unseen, lambda message: message.person_id):
        of_a_sender = list(run)
        try:
            with charging(share_of(step.chat, of_a_sender)):
                describe(step, {message: unseen[message] for message in of_a_sender})
        except AttachmentFailed as failure:
            return report_failure(step, of_a_sender, failure)
    return images


def data_url(step: Step, media: Media) -> str:
    with downloaded(step, media) as content:
        return f"data:{media.mime};base64,{base64.b64encode(content).decode()}"


def describe(step: Step, images: dict[Message, str]) -> None:
    """Store a description of each image, written by the bot's own model, which must also see them for the reply."""
    content = with_images(render_prompt("photos", count=len(images), russian=step.language == "ru"), [*images.values()])
    request = Request([{"role": "user", "content": content}], step.chat.bot.model)
    try:
        text = complete(step.caller(Purpose.PHOTOS), request).text
    except (NoVision, Rejected) as error:
        step.report(Problem.Area.PHOTOS, "model_blind", error.detail)
        raise AttachmentFailed(notices.CANNOT_SEE(step.language)) from None
    except Blocked:
        raise AttachmentFailed(notices.FOR_CAUSE["model_refusal"](step.language)) from None
    except Unusable:  # The reply may still work, and matters more.
        text = ""
    else:
        step.succeeded(Success.PHOTO_SEEN)
    lines = [re.sub(r"^\d+[.)] +", "", line.strip()) for line in text.splitlines() if line.strip()]
    with committing(step.chat, step.lease) as locked_chat:
        for number, message in enumerate(images):
            description = lines[number] if len(lines) == len(images) else "" if number else text
            message.description = shorten(without_tokens(one_line(description)), LONGEST_DESCRIPTION)
            advance(locked_chat, message, state="read")
            reindex(locked_chat, message)
