"""A bot's command menu: its owner's own commands, and the built-in ones that are listed."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from apps.assistant import notices
from apps.assistant.command_parsing import NAMES, parse_command
from apps.bots.models import Bot
from apps.bots.validators import holds_no_token
from apps.chats.intake import Incoming
from apps.core.text import one_line, shorten

MOST_OWN_COMMANDS = 50
LONGEST_DESCRIPTION = 256

Entry = dict[str, str]  # A "command" without its slash, and its "description".


def menu_of(bot: Bot, *, always: Collection[str] = ()) -> list[Entry]:
    offered = (name for name in notices.MENU if name != "human" or bot.handoff)
    listed = (name for name in offered if name in always or name not in bot.hidden_commands)
    built_in = [{"command": name, "description": notices.MENU[name](bot.language)} for name in listed]
    return [*(entry for entry in bot.commands if entry["command"] not in NAMES), *built_in]


def checked_commands(given: Iterable[tuple[str, str]]) -> list[Entry]:
    """Turns pairs of a name and a description into `Bot.commands`. Raises ValidationError."""
    commands: dict[str, str] = {}
    for written, about in given:
        name, description = written.strip().removeprefix("/").lower(), one_line(about)
        holds_no_token(f"{written} {description}")
        if mistake := _mistake_in(name, description, commands):
            raise ValidationError(mistake, params={"name": shorten(name, 40), "most": LONGEST_DESCRIPTION})
        commands[name] = description
    if len(commands) > MOST_OWN_COMMANDS:
        raise ValidationError(_("A bot can have at most %(most)d commands of its own.") % {"most": MOST_OWN_COMMANDS})
    return [{"command": name, "description": description} for name, description in commands.items()]


def _mistake_in(name: str, description: str, earlier: Collection[str]) -> str:
    if not re.fullmatch(r"[a-z0-9_]{1,32}", name):
        return _("“%(name)s” cannot be a command. Telegram allows up to 32 Latin letters, digits and underscores.")
    if name in NAMES:
        return _("/%(name)s is a built-in command. Choose another name.")
    if name in earlier:
        return _("/%(name)s is listed twice.")
    if not description:
        return _("/%(name)s needs a description, by which people and the bot know what it asks for.")
    if len(description) > LONGEST_DESCRIPTION:
        return _("The description of /%(name)s is longer than %(most)d characters.")
    return ""


def spelled_out(bot: Bot, incoming: Incoming, username: str = "") -> Incoming:
    """Adds its description to one of the owner's commands, so that the model, search and memory understand it."""
    command = parse_command(incoming.text) if bot.commands and not incoming.forwarded else None
    if command is None or command.is_known or command.recipient not in ("", username.lower()):
        return incoming
    for entry in bot.commands:
        if entry["command"] == command.name:
            text = f"/{command.name} ({entry['description']}) {command.argument}".strip()
            return replace(incoming, text=text, addressed=True)
    return incoming
