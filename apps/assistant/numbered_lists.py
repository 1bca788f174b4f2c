"""Resolves the numbers in a list that the bot has shown. Each item has a button that carries the item's code."""

from apps.chats.models import Chat, Message

LIST_LASTS = 100  # For how many messages a list's numbers stay valid.
LONGEST_LINE = 300
LONGEST_LABEL = 50


def is_a_number(name: str) -> bool:
    return name.isdecimal() and len(name) < 4


def numbers_last_shown(chat: Chat, command: str) -> dict[str, str]:
    """Map the numbers of the last `command` list to codes, so that later deletions do not shift the numbers."""
    lists = Message.objects.filter(chat=chat, seq__gt=chat.last_seq - LIST_LASTS, buttons__0__1__startswith=command)
    buttons = lists.filter(scheduled=None).order_by("-seq").values_list("buttons", flat=True).first() or []
    return {str(number): sent.removeprefix(command) for number, (_, sent) in enumerate(buttons, 1)}
