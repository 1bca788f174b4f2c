"""What the model writes before a tool call. It is stored with its round, and opens the turn's one reply."""

import functools
import itertools
import re
from collections.abc import Iterable
from typing import Any

from apps.assistant import notices
from apps.assistant.outside_tools import UNCERTAIN
from apps.assistant.reply_tags import Tags
from apps.assistant.rounds import rounds_after, tools_that_worked
from apps.assistant.silence import without_the_tag
from apps.assistant.tables import queried_in
from apps.attention.handoff import call_a_person
from apps.chats.locking import LockedChat
from apps.chats.models import Message
from apps.chats.outbox import store_reply
from apps.core.text import fold_case

FEWEST_WORDS = 4  # Anything shorter may recur by chance, and mean something else.

_LEAD_IN = re.compile(r"(?::[*_]*|\*\*)\s*\Z|\A#[^\n]*\s*\Z")
_STRUCTURE = re.compile(r"^\s*(?:[-+*>#]+ |\d+[.)] )|[|`]|:[*_]*$", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?:(?<=[.!?…])|(?<=[.!?…]\*\*)) +(?=[*_]*[A-ZА-ЯЁ])|(?<=\n)")
# A tag, the words of a link, or an abbreviation before a name. No sentence ends in one.
_UNBROKEN = re.compile(r"\[[^\[\]]{0,2000}(?:\]|\Z)|\b(?:[^\W\d_]|Dr|Mrs?|Ms|St|Prof|ул|пр|пер|им)\.(?= )")


def joined(texts: Iterable[str]) -> str:
    """The texts in order, with what a later one repeats said once."""
    return functools.reduce(_followed_by, filter(None, texts), "")


def joined_so_far(earlier: str, draft: str) -> str:
    """As `joined`, for a text that is still being written. It always begins with `earlier`."""
    return f"{earlier}\n\n{_new_in(draft, earlier, unfinished=True)}".strip() if earlier else draft


def store_unfinished(chat: LockedChat, new: list[Message], notice: str, **values: Any) -> Message | None:
    """Ends a turn that got no last answer with what the model did write, and the notice. None if it wrote nothing."""
    rounds = [one for some in rounds_after(new).values() for one in some]
    tags = Tags(buttons=chat.bot.answer_buttons, files=True, handoff=chat.bot.handoff)
    tagged = tags.read(joined(one.preface for one in rounds))
    if not (said := without_the_tag(tagged.text) if new[-1].is_trigger else tagged.text):
        return None
    calls, done = [call for one in rounds for call in one.calls], tools_that_worked(rounds)
    known = [call for call in calls if UNCERTAIN not in call.trace]
    # The model wrote before it knew, and may have promised what then failed.
    undone = [notices.NOT_DONE(chat.bot.language)] if any(call.name not in done for call in known) else []
    unsent = [notices.file_not_sent(name, chat.bot.language) for name in tagged.files]
    if tagged.call is not None and not new[-1].is_trigger:
        undone.append(call_a_person(chat, new[-1], tagged.call))
    trace = next(one.trace for one in reversed(rounds) if one.preface) | {"tool_calls": len(calls)} | queried_in(calls)
    text = "\n\n".join([said, *unsent, *undone, notice])
    return store_reply(chat, text, answers=new[-1], kind=Message.Kind.DIALOG, trace=trace, **values)


def _followed_by(earlier: str, later: str) -> str:
    gist = _gist(earlier)
    if len(gist.split()) >= FEWEST_WORDS and f" {gist} " in f" {_gist(later)} ":
        return later
    return f"{earlier}\n\n{_new_in(later, earlier)}".strip() if earlier else later


def _new_in(later: str, earlier: str, *, unfinished: bool = False) -> str:
    """`later` without the paragraphs and sentences of `earlier`. A list or a table goes only as a whole."""
    old = [_pieces(paragraph) for paragraph in _paragraphs(earlier)]
    said, kept = {_gist(piece) for pieces in old for piece in [*pieces, "".join(pieces)]}, list[str]()
    paragraphs = _paragraphs(later)
    for number, paragraph in enumerate(paragraphs, 1):
        pieces, new = _pieces(paragraph), list[str]()
        if unfinished and number == len(paragraphs):
            begun = _gist(pieces[-1])
            pieces = pieces[:-1] if any(one.startswith(begun) for one in said) else pieces
        for piece in pieces:
            gist = _gist(piece)
            if gist not in said or not gist or ((kept or new) and len(gist.split()) < FEWEST_WORDS):
                new.append(piece)
        kept += ["".join(new).rstrip()] if "".join(new).strip() else []
    return "\n\n".join(kept)


def _paragraphs(text: str) -> list[str]:
    """A heading stays with what it introduces, since "For Max:" gives the same dose another meaning."""
    paragraphs: list[list[str]] = []
    in_code = False
    for piece in text.split("\n\n"):
        if paragraphs and (in_code or _LEAD_IN.search(paragraphs[-1][-1][-200:])):
            paragraphs[-1].append(piece)
        else:
            paragraphs.append([piece])
        in_code ^= piece.count("```") % 2 == 1
    return ["\n\n".join(pieces) for pieces in paragraphs]


def _pieces(paragraph: str) -> list[str]:
    masked = _UNBROKEN.sub(lambda found: "X" * len(found[0]), paragraph)
    if "\n" in paragraph.strip() and (_STRUCTURE.search(masked) or "\n\n" in paragraph):
        return [paragraph]
    ends = [0, *(found.end() for found in _SENTENCE_END.finditer(masked)), len(paragraph)]
    return [paragraph[start:end] for start, end in itertools.pairwise(ends)]


def _gist(text: str) -> str:
    return " ".join(re.findall(r"[-−]?\d+(?:[.,:/]\d+)*|[^\W\d_]+|[^\w\s.,;:!?…*#`'\"«»()•—–-]", fold_case(text)))
