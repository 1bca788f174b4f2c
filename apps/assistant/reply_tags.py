"""The tags that a model adds to its reply: [buttons: Yes | No], [file: Prices.pdf], [human: why] and [unanswered].

They cost no second call, and work without tools. Small models decorate, translate or leave them open, so all that is
read too.
"""

import itertools
import re
from dataclasses import dataclass

from apps.chats.buttons import LONGEST_ANSWER, MOST_ANSWERS
from apps.core.text import one_line

_BUTTONS = "buttons?|кнопк[аи]"
_FILE = "files?|photo|picture|image|document|файлы?|фото|картинка|изображение|документ"
_INSIDE = r"(?:[^\[\]\n]|\[[^\[\]\n]*+\])"
_FLAGS = re.IGNORECASE | re.MULTILINE


def _tag(words: str) -> str:
    """It ends at its bracket, which a link's address does not follow, or else with its line."""
    closed, left_open = rf"((?:{_INSIDE}|\n){{0,2000}}+)\]++(?!\()[*`]*", rf"({_INSIDE}*+)(?:\[[^\]\n]*+)?$"
    return rf"[*`]{{0,3}}(?<![\w\]])\[{{1,2}} ?(?:{words}) ?:(?:{closed}|{left_open})"


def _bare_tag(words: str) -> str:
    return rf"[*`]{{0,3}}(?<![\w\]])\[{{1,2}} ?(?:{words})() ?\]++(?![(\[])[*`]*"


# The last line may also lack the tag's word, and a paragraph's last line its brackets.
_CHOICES = r"([^\[\]|\n]++\|[^\[\]\n]++)"
_BUTTON_TAG = re.compile(
    rf"{_tag(_BUTTONS)}|^\[{_CHOICES}\]\s*+\Z|^\**+(?:{_BUTTONS}):\**+{_CHOICES}(?=\n\n|\s*+\Z)", _FLAGS
)
_FILE_TAG = re.compile(_tag(_FILE), _FLAGS)
_HUMAN = "human|человек"
_HUMAN_TAG = re.compile(rf"{_tag(_HUMAN)}|{_bare_tag(_HUMAN)}", _FLAGS)
_UNANSWERED_TAG = re.compile(rf"{_tag('unanswered')}|{_bare_tag('unanswered|без ответа')}", _FLAGS)
_UNFINISHED = re.compile(
    rf"[*`]{{0,3}}\[{{1,2}}(?:[^\[\]\n]{{0,300}}| ?(?:{_BUTTONS}) ?:[^\[\]]*+)\Z|^\**+(?:{_BUTTONS}):.*\Z", _FLAGS
)


@dataclass(frozen=True)
class Tagged:
    text: str
    answers: list[str]
    files: list[str]
    call: str | None = None  # The reason for calling a person, which may be empty.
    unanswered: bool = False


@dataclass(frozen=True)
class Tags:
    """Which tags the model was told of. To any other bot, the same words are ordinary text."""

    buttons: bool
    files: bool
    handoff: bool = False

    def read(self, reply: str) -> Tagged:
        # Several of them are a dialog that the user asked for, with "Human" as a speaker.
        has_a_call = self.handoff and len(_HUMAN_TAG.findall(reply)) == 1
        text, reasons = _cut_out(_HUMAN_TAG, reply) if has_a_call else (reply, [])
        text, misses = _cut_out(_UNANSWERED_TAG, text) if self.handoff else (text, [])
        text, names = _cut_out(_FILE_TAG, text) if self.files else (text, [])
        superseded = _superseded_in(text) if self.buttons else 0
        text, lists = _cut_out(_BUTTON_TAG, text) if self.buttons else (text, [])
        lists = lists[superseded:]
        if reply.endswith("…") and lists and reply.endswith(lists[-1]):  # The reply was cut off inside an answer.
            lists[-1] = lists[-1].rpartition("|")[0]
        labels = list(dict.fromkeys(label for one in lists for label in _labels_in(one)))
        if len(labels) > MOST_ANSWERS or any(len(label) > LONGEST_ANSWER for label in labels):
            text, labels = "\n".join([text, "", *(f"- {label}" for label in labels)]).strip(), []
        files = list(dict.fromkeys(filter(None, map(one_line, names))))
        return Tagged(text, labels, files, next(iter(reasons), None), bool(misses))

    def hide(self, draft: str) -> str:
        """A reply in progress without its tags, and without what may be the start of one."""
        return self.read(_UNFINISHED.sub("", draft)).text


def written(answers: list[str], files: list[str]) -> str:
    """The tags as the model should write them."""
    buttons = [f"[buttons: {' | '.join(answers)}]"] if answers else []
    return "".join(f"\n{tag}" for tag in [*(f"[file: {name}]" for name in files), *buttons])


def _cut_out(tag: re.Pattern[str], text: str) -> tuple[str, list[str]]:
    """The text without the tags, and what each of them held."""
    if not (held := [found[found.lastindex or 0] for found in tag.finditer(text)]):
        return text, []
    lines = (line for line in tag.sub("\0", text).split("\n") if "\0" not in line or line.strip("\0 -*•.…"))
    return "\n".join(line.replace(" \0", "").replace("\0", "") for line in lines).strip(), held


def _superseded_in(text: str) -> int:
    """How many button tags come before further words and a later tag, as those written before a tool call do."""
    pairs = enumerate(itertools.pairwise(_BUTTON_TAG.finditer(text)), 1)
    return max((count for count, (one, later) in pairs if re.search(r"\w", text[one.end() : later.start()])), default=0)


def _labels_in(listed: str) -> list[str]:
    # Without its slash a label cannot pass for a command, in a channel that sends it back as typed text.
    labels = (one_line(label.strip().removeprefix("- ")).lstrip("/") for label in re.split(r"[|\n]|\] ?\[", listed))
    return [
        bare for label in labels if (bare := re.sub(r'^[\["«*`]+([^"«»]*?)[\]"»*`]+$', r"\1", label).strip("[]/… "))
    ]
