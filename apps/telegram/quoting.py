"""The words of the message that another one replies to."""

from contextlib import suppress

from pydantic import ValidationError

from apps.chats.marks import defused, forward_mark
from apps.core.formatting import formatted, moment_in_words, nodes
from apps.core.shared_things import in_words
from apps.telegram.contents import attachment_of, kind_in, said_in, text_of, with_shared
from apps.telegram.files import media_in
from apps.telegram.updates import Origin, Post, Quote


def replied_by(post: Post) -> Post | None:
    """A change to a checklist or a poll counts as a reply to it."""
    change = post.others.get(kind_in(post))
    if isinstance(change, dict) and (changed := change.get("checklist_message") or change.get("poll_message")):
        with suppress(ValidationError):
            return Post.model_validate(changed)
    replied = post.reply_to_message
    # Telegram makes every message of a forum topic a reply to the one that opened the topic.
    return None if replied and "forum_topic_created" in replied.others else replied


def quote_in(post: Post, replied: Post | None, *, is_mine: bool) -> str:
    part = _part(post.quote, replied) if post.quote else ""
    if other := post.external_reply:
        return _marked(with_shared(part, other), kind_in(other), other.origin, "from another chat, by")
    if replied is None:
        story = in_words("story", post.others.get("reply_to_story"))
        return _marked(part or story, "story" if story else "")
    if is_mine and not kind_in(replied):
        return defused(part or said_in(replied))
    kind = attachment_of(replied)
    # A file that can be read is quoted once it has been.
    named = "" if part or not kind_in(replied) or media_in(replied, kind) else kind
    return _marked(part or text_of(_narrowed(replied, post)), named, replied.forward_origin)


def _marked(words: str, kind: str, origin: Origin | None = None, relation: str = "forwarded from") -> str:
    text = f"[{kind.replace('_', ' ')}] {defused(words)}".strip() if kind else defused(words)
    if not (text and origin and origin.label):
        return text
    return f"{forward_mark(origin.label, moment_in_words(origin.date), relation)}\n{text}"


def _part(quote: Quote, replied: Post | None) -> str:
    """Telegram strips the links from a quoted part, so they are taken from the whole message."""
    whole, part = (text.encode("utf-16-le") for text in (replied.text if replied else "", quote.text))
    at = 2 * quote.position if whole.startswith(part, 2 * quote.position) else whole.find(part)
    if replied is None or at < 0:
        return formatted(quote.text, [one.model_dump() for one in quote.entities])
    spans = ((one, max(one.offset - at // 2, 0), one.offset + one.length - at // 2) for one in replied.entities)
    return formatted(quote.text, [one.model_dump() | {"offset": a, "length": b - a} for one, a, b in spans])


def _narrowed(replied: Post, post: Post) -> Post:
    """A checklist or a poll with only the tasks or the option that the reply is about, if it names any."""
    ticks = post.others.get("checklist_tasks_done")
    ticked = ticks if isinstance(ticks, dict) else {}
    done, undone = (_ids(ticked.get(f"marked_as_{state}_task_ids")) for state in ("done", "not_done"))
    wanted = [*done, *undone, post.others.get("reply_to_checklist_task_id"), post.others.get("reply_to_poll_option_id")]
    kind = kind_in(replied)
    thing, items, key = replied.others.get(kind), *(("options", "persistent_id") if kind == "poll" else ("tasks", "id"))
    if not isinstance(thing, dict):
        return replied
    chosen = [one for one in nodes(thing.get(items)) if one.get(key) is not None and one[key] in wanted]
    for number, one in enumerate(chosen):
        if one[key] in (*done, *undone):
            words = {name: one.get(name) for name in ("text", "text_entities")}
            chosen[number] = words | {"completion_date": one[key] in done}
    narrow = thing | {items: chosen, "correct_option_ids": None, "correct_option_id": None}
    return replied.model_copy(update={kind: narrow}) if chosen else replied


def _ids(given: object) -> list[object]:
    return given if isinstance(given, list) else []
