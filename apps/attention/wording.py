"""What a notification says, in the active language. People's words are plain text, each set apart on one line."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from apps.attention.apps import letter_writers
from apps.attention.digests import figures_of
from apps.attention.models import Item, Notification, name_of
from apps.bots.models import Bot
from apps.chats import dialog
from apps.chats.models import Chat, Message
from apps.core.mail import public_address
from apps.core.text import one_line, shorten

Kind = Notification.Kind

TAKE_OVER, HAND_BACK = "/takeover ", "/handback "
LAST_LINES = 5
LONGEST_LINE = 300
MOST_FOLDED = 200
LONGEST_FOLD = 3000  # Characters, so that it stays one message.


@dataclass(frozen=True)
class Letter:
    subject: str
    text: str
    buttons: list[list[str]] | None = None


def letter_for(bot: Bot, kind: str, rows: QuerySet[Notification], *, by_email: bool) -> Letter | None:
    """None if nothing is left to tell."""
    if fixed := _fixed_text(kind):
        return Letter("", fixed)
    if kind in letter_writers:
        letter: Letter | None = import_string(letter_writers[kind])(rows.get())
        return letter
    if kind == Kind.DIGEST:
        return _digest(bot, rows.get())
    if kind in (Kind.HANDOFF, Kind.ALERT):
        items = Item.objects.filter(id__in=rows.values("item"), message__withheld=False).order_by("created_at")
        return _about_items(bot, items.select_related("chat", "message__person"), by_email=by_email)
    chats = Chat.objects.filter(id__in=rows.values("chat")).select_related("bot")
    if kind == Kind.REMINDER:
        chats = chats.filter(paused=True)
    if not (shown := list(chats[:MOST_FOLDED])):
        return None
    if kind in (Kind.REMINDER, Kind.HANDED_BACK):
        return _about_idle_chats(bot, kind, shown, chats.count())
    chat, messages = shown[0], Message.objects.filter(id__in=rows.values("message"), withheld=False)
    if kind == Kind.WROTE:
        messages = messages.filter(seq__gt=chat.answered_seq, chat__paused=True) if by_email else messages
        return _passed_on(chat, list(messages.select_related("person").order_by("seq")))
    if kind == Kind.TAKEN:
        text = _(
            "You have taken over the chat with %(who)s. The bot is silent there, and passes new messages on to you."
        )
        return Letter("", f"{text % {'who': _name(chat)}} {_how_to_answer()}", _buttons(chat, HAND_BACK))
    if not messages.filter(delivery=Message.Delivery.FAILED).exists():
        return None
    text = _("Your answer did not reach %(who)s. They may have blocked the bot.") % {"who": _name(chat)}
    return Letter("", _joined(text, public_address(chat.get_absolute_url())), _buttons(chat, HAND_BACK))


def _fixed_text(kind: str) -> str:
    texts: dict[str, str] = {
        Kind.NOT_TEXT: _("Nothing was sent: I can pass on only text. Reply again, in words."),
        Kind.NO_CHAT: _(
            "Nothing was sent: that message is not about one chat, or the chat has been erased. "
            "You can answer anybody from the web admin."
        ),
        Kind.NOT_ADMIN: _("Nothing was sent: you are no longer this bot's admin."),
    }
    return texts.get(kind, "")


def _about_items(bot: Bot, items: QuerySet[Item], *, by_email: bool) -> Letter | None:
    if not (shown := list(items[:MOST_FOLDED])):
        return None
    if len(shown) > 1:
        subject = _("Waiting in the inbox: %(count)d") % {"count": (count := items.count())}
        longest = max(LONGEST_FOLD // len(shown), 80)
        lines = [shorten(f"{_heading(one)}. {_detail(one)} {_quoted(one.words)}", longest) for one in shown]
        return Letter(subject, _folded(f"🔔 {subject}", lines, count, reverse("attention", args=[bot.id])))
    item = shown[0]
    is_call = item.kind == Item.Kind.HANDOFF
    words = _last_lines(item) if is_call else _quoted(item.words)
    top = _joined(f"{'🙋' if is_call else '🔔'} {_heading(item)}", _detail(item), between="\n")
    link = public_address(item.message.get_absolute_url())
    how = _("Answer from the Inbox in the web admin.") if by_email else _how_to_answer()
    text = _joined(top, words, _joined(how, link, between="\n"))
    return Letter(_heading(item), text, _buttons(item.chat, TAKE_OVER, HAND_BACK))


def _heading(item: Item) -> str:
    return f"{one_line(item.title)}: {shorten(one_line(item.who), 100)}"


def _detail(item: Item) -> str:
    asked = item.kind == Item.Kind.HANDOFF and item.message.kind == Message.Kind.COMMAND
    return _("They asked with /human.") if asked else shorten(one_line(item.detail), LONGEST_LINE)


def _last_lines(item: Item) -> str:
    asked = item.message
    earlier = dialog.dialog_of(item.chat).filter(dialog.positioned_before(asked.seq), thread=asked.thread)
    lines = dialog.in_order(earlier.select_related("person").order_by("-seq")[: LAST_LINES - 1])
    has_words = asked.kind == Message.Kind.DIALOG or len(asked.text.split()) > 1
    return "\n".join(
        f"{_speaker(one)}: {_quoted(dialog.words_of(item.chat, one))}" for one in lines + [asked] * has_words
    )


def _speaker(message: Message) -> str:
    if message.role == Message.Role.ASSISTANT:
        return _("A member") if message.operator else _("Bot")
    return shorten(one_line(message.person.name), 40) if message.person and message.person.name else _("User")


def _passed_on(chat: Chat, messages: Sequence[Message]) -> Letter | None:
    if not messages:
        return None
    longest = max(LONGEST_FOLD // len(messages), 80)
    lines = [f"{_speaker(one)}: " * chat.is_group + _quoted(dialog.words_of(chat, one), longest) for one in messages]
    who = _name(chat) if chat.is_group else shorten(one_line(name_of(chat, messages[0])), 100)
    text = _folded(f"💬 {who}", lines, len(messages), messages[0].get_absolute_url(), bullet="")
    return Letter(f"💬 {who}", text, _buttons(chat, HAND_BACK))


def _about_idle_chats(bot: Bot, kind: str, chats: Sequence[Chat], count: int) -> Letter:
    if kind == Kind.HANDED_BACK:
        subject = _("Nobody answered for a while, so the bot is answering again")
    elif bot.hand_back_minutes:
        subject = _("Still taken over. Unless somebody answers, the bot will soon go on by itself")
    else:
        subject = _("Still taken over. The bot is silent there until you hand back")
    one = chats[0] if count == 1 else None
    path = one.get_absolute_url() if one else reverse("chats", args=[bot.id])
    buttons = _buttons(one, HAND_BACK if kind == Kind.REMINDER else TAKE_OVER) if one else None
    return Letter(subject, _folded(f"⏳ {subject}:", [*map(_name, chats)], count, path), buttons)


def _digest(bot: Bot, row: Notification) -> Letter | None:
    assert row.since
    if (figures := figures_of(bot, row.since, row.created_at)).is_empty:
        return None
    link = public_address(reverse("attention", args=[bot.id]))
    with timezone.override(bot.zone):
        text = render_to_string("mail/digest.txt", {"bot": bot, "figures": figures, "link": link})
    return Letter(_("Digest"), text.strip())


def _folded(heading: str, lines: Sequence[str], count: int, path: str, bullet: str = "• ") -> str:
    fitting, room = [], LONGEST_FOLD + LONGEST_LINE
    for line in lines:
        if (room := room - len(line) - 3) < 0:
            break
        fitting.append(bullet + one_line(line))
    if left_out := count - len(fitting):
        fitting.append(_("… and %(count)s more in the web admin.") % {"count": left_out})
    return _joined("\n".join([heading, *fitting]), public_address(path))


def _buttons(chat: Chat, *commands: str) -> list[list[str]]:
    labels = {TAKE_OVER: _("Take over"), HAND_BACK: _("Hand back to the bot")}
    return [[labels[command], command + chat.id.hex] for command in commands]


def _how_to_answer() -> str:
    return _("Reply to this message, and your words go to them as they are.")


def _name(chat: Chat) -> str:
    return shorten(one_line(name_of(chat)), 100)


def _quoted(words: str, longest: int = LONGEST_LINE) -> str:
    return _("“%(words)s”") % {"words": shorten(one_line(words), longest)}


def _joined(*parts: str, between: str = "\n\n") -> str:
    return between.join(filter(None, parts))
