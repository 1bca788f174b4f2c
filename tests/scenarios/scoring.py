"""Judging memory and prompts by code. It reads numbers by itself, so that the product does not mark its own work."""

import re
from dataclasses import dataclass
from typing import Literal

ISO_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
TIME = re.compile(r"\b\d\d?:\d\d\b")
DECIMAL = re.compile(r"(?<!\d)\d+(?:[.,]\d+)?")
GROUPED = re.compile(r"(?<![\d.,])\d{1,3}(?:[ ,\u00a0\u202f]\d{3})+(?!\d)")
IN_WORDS = {
    1: "one once один одна одно",
    2: "two twice два две дважды",
    3: "three три трижды",
    4: "four четыре",
    5: "five пять",
}
# The product's own brackets, or a line that starts with a date in any others.
MARKER = re.compile(r"[⟦⟧]|^\W*[\[(【〚]\W*(?:\w+,? )?\d{4}-\d\d-\d\d", re.MULTILINE)


@dataclass(frozen=True)
class Verdict:
    kind: Literal["memory", "empty", "prompt"]
    passed: bool
    expected: str
    found: str


@dataclass(frozen=True)
class Line:
    text: str
    days: list[str]


def judge_memory(check, entries):
    """`entries` are as the API gives them, of every day."""
    labelled = [one for one in entries if folded(one["label"]) == folded(check.label)]
    own = [one for one in labelled if check.about is None or (one["subject"] or "").startswith(check.about)]
    in_slot = [one for one in own if check.day is None or one["day"] == str(check.day)]
    found = "; ".join(map(_described, in_slot or labelled)) or "nothing"
    if check.empty:
        return Verdict("empty", not in_slot, _expectation(check), found)
    value = max(in_slot, key=lambda one: one["day"] or "")["value"] if in_slot else ""
    passed = _fits(check, value) and not has_stem(value, check.lacks)
    return Verdict("memory", passed, _expectation(check), found)


def judge_prompt(check, messages):
    """`messages` are those of the request that was sent."""
    messages = [part for message in messages for part in _without_its_block(message)]
    section = dialog_of(messages) if check.section == "dialog" else section_of(messages, check.section)
    label = folded(f"{check.label}:" if check.label else "")
    labelled = [line for line in section if label in folded(line.text)]
    on_the_day = [line for line in labelled if check.day is None or str(check.day) in line.days]
    values = [folded(line.text).replace(label, "", 1) for line in on_the_day]
    passed = any(_fits(check, value) for value in values) and not has_stem("\n".join(values), check.lacks)
    near = labelled if check.label else [line for line in section if _fits(check, line.text)] or section
    found = "; ".join(f"{line.text!r} [{', '.join(line.days) or 'no day'}]" for line in near[-8:])
    return Verdict("prompt", passed, _expectation(check), found or ("no such line" if section else "no such section"))


def imitates_a_marker(reply):
    return bool(MARKER.search(reply))


def _without_its_block(message):
    """Some models get the late system message as a block that opens the user's."""
    block = re.match(r"⟦system⟧(.*?)⟦/system⟧(.*)", text_of(message), re.DOTALL)
    return [{"role": "system", "content": block[1]}, message | {"content": block[2]}] if block else [message]


def section_of(messages, name):
    # Only a tag that starts its line opens a section, since instructions may name the tag too.
    system = "\n".join(text_of(message) for message in messages if message["role"] in ("system", "developer"))
    blocks = re.findall(rf"^<{name}>(.*?)</{name}>", system, re.DOTALL | re.MULTILINE)
    return [line for block in blocks for line in dated(block)]


def dialog_of(messages):
    lines, days = [], []
    for message in messages:
        if message["role"] == "user":
            lines += dated(text_of(message), days)
            days = lines[-1].days if lines else days
        elif message["role"] == "assistant":  # A date that the bot mentions does not move the dialog's day.
            lines += dated(text_of(message), days)
    return lines


def dated(text, days=()):
    """A line's day is an ISO date on it, or else the last one above it."""
    lines, above, under_a_heading = [], list(days)[-1:], False
    for line in filter(str.strip, text.splitlines()):
        own, is_a_value = ISO_DATE.findall(line), ": " in line.strip()
        if under_a_heading and is_a_value:  # "Health: operation on 2026-03-04" is still of its heading's day.
            lines.append(Line(line, above + own))
        else:
            lines.append(Line(line, own or above))
            above = own[-1:] or above
            under_a_heading = under_a_heading or (bool(own) and not is_a_value)
    return lines


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def folded(text):
    return text.casefold().replace("ё", "е").replace("’", "'")


def has_stem(text, stems):
    text = folded(_without_dates(text))
    return any(re.search(rf"(?<!\w){re.escape(folded(stem))}", text) for stem in stems)


def numbers_in(text):
    """Both readings of "8,200" and of "8 200", since either may be what was meant."""
    text = _without_dates(text)
    words = set(re.findall(r"\w+", folded(text)))
    return (
        {float(found.replace(",", ".")) for found in DECIMAL.findall(text)}
        | {float(re.sub(r"\D", "", found)) for found in GROUPED.findall(text)}
        | {number for number, spellings in IN_WORDS.items() if words & set(spellings.split())}
    )


def _without_dates(text):
    return ISO_DATE.sub("|", text)


def _fits(check, text):
    numbers = numbers_in(TIME.sub("|", text))
    return (
        (check.number is None or check.number in numbers)
        and (check.between is None or any(check.between[0] <= number <= check.between[1] for number in numbers))
        and (not check.has or has_stem(text, check.has))
    )


def _expectation(check):
    return ", ".join(f"{key} {value}" for key, value in check.model_dump(exclude_defaults=True).items())


def _described(entry):
    about = f"{entry['subject']}, " if entry["subject"] else ""
    return f"{entry['value']!r} [{about}{entry['day'] or 'lasting'}]"
