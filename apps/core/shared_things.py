"""Places, contacts, polls and whatever else is sent in place of a text, in words.

Each thing is a dict as the Bot API gives it. Imports convert theirs to that shape.
"""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from apps.core.formatting import Node, address_in, formatted, moment_in_words, name_of, nodes, with_marks

# Amounts come in a currency's smallest unit, which for all others is a hundredth.
_DECIMALS = dict.fromkeys(("XTR", "CLP", "ISK", "JPY", "KRW", "PYG", "UGX", "VND"), 0)
_DECIMALS |= {"BHD": 3, "IQD": 3, "JOD": 3, "TON": 9}
_VCARD_LINE = re.compile(r"^(?:\w+\.)?(TEL|EMAIL|ADR|ORG|TITLE|URL|BDAY|NOTE|NICKNAME)\b[^:\n]*:(.+)", re.I | re.M)


def in_words(kind: str, thing: Any) -> str:
    """Empty for a kind that has no words, and for a thing of another shape than its kind has."""
    try:
        return WRITERS[kind](thing) if kind in WRITERS else ""
    except (AttributeError, KeyError, TypeError, ValueError, ArithmeticError):
        return ""


def buttons_in_words(buttons: Iterable[Node]) -> str:
    def label(button: Node) -> str:
        opened, copied = button.get("web_app") or button.get("login_url"), button.get("copy_text")
        words = with_marks(opened if isinstance(opened, dict) else button, str(button.get("text") or ""))
        return f"{words} ({copied.get('text')})" if isinstance(copied, dict) else words

    return note("buttons", _joined(map(label, buttons), " | "))


def note(label: str, words: Any) -> str:
    return f"({label}: {words})" if words else ""


def lines(*parts: Any) -> str:
    return _joined(parts, "\n")


def money(amount: Any, currency: Any) -> str:
    if not (isinstance(amount, int) and isinstance(currency, str)):
        return ""
    return f"{Decimal(amount).scaleb(-_DECIMALS.get(currency, 2)):f} {currency.replace('XTR', 'Telegram Stars')}"


def party_in_words(party: Node) -> str:
    handle, number = party.get("username"), party.get("user_id") or party.get("chat_id")
    return _joined([name_of(party), handle and f"@{handle}", number and f"id {number}"])


def _joined(parts: Iterable[Any], separator: str = ", ") -> str:
    return separator.join(str(part) for part in parts if part)


def _text(thing: Node, key: str = "text") -> str:
    return formatted(thing.get(key) or "", thing.get(f"{key}_entities") or thing.get("entities"))


def _location(place: Node) -> str:
    point = ", ".join(f"{float(place[key]):.6f}".rstrip("0").rstrip(".") for key in ("latitude", "longitude"))
    accuracy = place.get("horizontal_accuracy")
    return _joined([point, accuracy and f"±{accuracy:.0f} m", place.get("live_period") and "(live)"], " ")


def _venue(venue: Node) -> str:
    return lines(_joined([venue.get("title"), venue.get("address")]), in_words("location", venue.get("location")))


def _contact(contact: Node) -> str:
    phone, card = contact.get("phone_number") or "", re.sub(r"\r?\n[ \t]", "", contact.get("vcard") or "")
    details = ((name.lower(), _joined(value.strip().split(";"))) for name, value in _VCARD_LINE.findall(card))
    more = (f"{name}: {value}" for name, value in details if value.lstrip("+") != phone.lstrip("+"))
    return lines(_joined([name_of(contact), phone]), *more)


def _poll(poll: Node) -> str:
    correct = poll.get("correct_option_ids") or [poll.get("correct_option_id")]

    def option(number: int, one: Node) -> str:
        facts = [
            _poll_media(one.get("media")),
            note("votes", one.get("voter_count")),
            "(correct)" * (number in correct),
        ]
        return _joined(["-", _text(one), *facts], " ")

    traits = {"quiz": poll.get("type") == "quiz", "several answers": poll.get("allows_multiple_answers")}
    return lines(
        _text(poll, "question"),
        _text(poll, "description"),
        _poll_media(poll.get("media")),
        *(option(number, one) for number, one in enumerate(nodes(poll.get("options")))),
        note("explanation", _joined([_text(poll, "explanation"), _poll_media(poll.get("explanation_media"))], " ")),
        note("kind", _joined(name for name, holds in traits.items() if holds)),
        "(closed)" if poll.get("is_closed") else note("closes", moment_in_words(poll.get("close_date"))),
    )


def _poll_media(media: Node | None) -> str:
    return _joined((f"[{kind}] {in_words(kind, one)}".strip() for kind, one in (media or {}).items()), " ")


def _checklist(checklist: Node) -> str:
    def task(one: Node) -> str:
        is_done = one.get("completion_date") or one.get("completed_by_user") or one.get("completed_by_chat")
        return f"- [{'x' if is_done else ' '}] {_text(one)}"

    return lines(_text(checklist, "title"), *map(task, nodes(checklist.get("tasks"))))


def _ticks(ticks: Node) -> str:
    """The tasks' own words belong to the checklist, which the message quotes."""
    keys = {"done": "marked_as_done_task_ids", "not done": "marked_as_not_done_task_ids"}
    return _joined(f"tasks marked as {state}: {len(ticks[key])}" for state, key in keys.items() if ticks.get(key))


def _payment(paid: Node) -> str:
    return lines(paid.get("title"), paid.get("description"), money(paid.get("total_amount"), paid.get("currency")))


def _gift(given: Node) -> str:
    gift = given["gift"]
    name = gift.get("name") or gift.get("sticker", {}).get("emoji")
    return lines(_joined([name, money(gift.get("star_count"), "XTR")]), _text(given))


def _giveaway(giveaway: Node) -> str:
    months = giveaway.get("premium_subscription_month_count")
    prizes = [giveaway.get("prize_description"), money(giveaway.get("prize_star_count"), "XTR")]
    return lines(
        note("prize", _joined([*prizes, months and f"{months} months of Telegram Premium"])),
        note("by", _joined(map(party_in_words, nodes(giveaway.get("chats") or [giveaway.get("chat")])), "; ")),
        note("winners", _joined(map(name_of, nodes(giveaway.get("winners")))) or giveaway.get("winner_count")),
        note("countries", _joined(giveaway.get("country_codes") or ())),
        note("drawn", moment_in_words(giveaway.get("winners_selection_date"))),
    )


WRITERS: dict[str, Callable[[Node], str]] = {
    "venue": _venue,  # It comes with a location, so it is listed first.
    "location": _location,
    "contact": _contact,
    "poll": _poll,
    "checklist": _checklist,
    "dice": lambda dice: f"{dice['emoji']} {dice['value']}",
    "game": lambda game: lines(game.get("title"), game.get("description"), _text(game)),
    "story": lambda story: f"By {party_in_words(story['chat'])}. Telegram does not show its content to bots.",
    "sticker": lambda sticker: _joined([sticker.get("emoji")]),
    "link": address_in,
    "users_shared": lambda shared: lines(*map(party_in_words, shared["users"])),
    "chat_shared": party_in_words,
    "web_app_data": lambda sent: _joined([sent.get("button_text"), sent.get("data")], ": "),
    "checklist_tasks_done": _ticks,
    "checklist_tasks_added": _checklist,
    **dict.fromkeys(("poll_option_added", "poll_option_deleted"), lambda option: _text(option, "option_text")),
    **dict.fromkeys(("invoice", "successful_payment", "refunded_payment"), _payment),
    **dict.fromkeys(("gift", "unique_gift", "gift_upgrade_sent"), _gift),
    **dict.fromkeys(("giveaway", "giveaway_winners"), _giveaway),
}
