"""Writing to a bot on a moved calendar, and reading what its model was told."""

from datetime import date, timedelta

from django.utils import timezone


def say(bot, text=None, **fields):
    return bot.ask(text, date=int(timezone.now().timestamp()), **fields)


def fill(bot, label, values, *, start="2026-02-01", chat=1):
    """One value a day. None leaves a day out."""
    for number, value in enumerate(values):
        day = str(date.fromisoformat(start) + timedelta(days=number))
        if value is not None:
            bot.in_chat("POST", "memory/entries/", {"label": label, "value": str(value), "day": day}, chat=chat)


def section(model, tag):
    return model.seen("reply")[-1].system.partition(f"<{tag}>\n")[2].partition(f"\n</{tag}>")[0]
