"""Chat commands. Their effect and their answer are committed together, so each happens exactly once."""

from apps.assistant import notices
from apps.assistant.command_parsing import DEAD_LINK, Command, parse_command
from apps.assistant.menu import menu_of
from apps.assistant.permissions import can_manage_chat
from apps.assistant.rule_commands import run_rules
from apps.assistant.schedule_commands import run_reminders, run_timezone
from apps.attention.handoff import call_a_person
from apps.billing.entitlements import entitlements_of
from apps.bots.access import user_access_of
from apps.bots.models import Bot
from apps.cards.display import titles_from
from apps.chats.buttons import answer_buttons
from apps.chats.channels import Channel
from apps.chats.locking import committing, raise_epoch
from apps.chats.models import Chat, Message
from apps.chats.outbox import store_reply
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import Lease
from apps.core.progress import Status
from apps.core.words import stems
from apps.knowledge.documents import documents_of
from apps.knowledge.rules import rules_of
from apps.memory.apps import UPDATE_MEMORY
from apps.memory.backlog import missed_on_free
from apps.memory.profile import profile_in, speakers_of
from apps.memory.sheet import filled
from apps.memory.store import progress_of, read_memory
from apps.notebook.models import FailureLogEntry
from apps.notebook.notes import notes_of
from apps.privacy.commands import prepare_to_erase, prepare_to_forget
from apps.privacy.retention.holds import LONGEST_WAIT

LISTED_TITLES = 20

_WITH_MODULES = {"rules": run_rules, "reminders": run_reminders, "timezone": run_timezone}
_COUNTED = {
    "rules": notices.RULES_GONE,
    "documents": notices.DOCUMENTS_GONE,
    "notes": notices.NOTES_GONE,
    "reminders": notices.REMINDERS_GONE,
}


def run_command(chat: Chat, message: Message, channel: Channel | None, lease: Lease) -> Message:
    command, language = parse_command(message.text) or Command("help", "", ""), chat.bot.language
    if command.name == "forget" and (command.erases_all or stems(command.argument)):
        return _forget(chat, message, command, channel, lease)
    if run := _WITH_MODULES.get(command.name):
        return run(chat, message, command.argument, channel, lease)
    kind, buttons = Message.Kind.NOTICE, None
    with committing(chat, lease) as locked_chat:
        match command.name:
            case "start":
                greeting = chat.bot.greeting or notices.HELLO(language, name=chat.bot.name)
                parts = (_about_the_link(chat, message, command), greeting, notices.STORAGE_IN_BRIEF(language))
                text = "\n\n".join(filter(None, parts))
                buttons = answer_buttons(chat.bot.starter_buttons) or None
            case "memory":
                text, kind = _listing(chat, message), Message.Kind.LISTING
            case "new":
                chat.dialog_starts[message.thread] = message.seq
                chat.save(update_fields=["dialog_starts"])
                raise_epoch(locked_chat)
                text = notices.NEW_DIALOG(language)
            case "human":
                text = call_a_person(locked_chat, message)
            case "privacy":
                text = _privacy(chat.bot)
            case "forget":
                text = notices.FORGET_WHAT(language)
            case "remember":
                text = notices.REMEMBER_WHAT(language)
            case _:
                listed = menu_of(chat.bot, always=("forget", "privacy"))
                menu = (f"/{one['command']} — {one['description']}" for one in listed)
                text = "\n".join([notices.HELP(language), "", *menu])
        return store_reply(locked_chat, text, answers=message, kind=kind, buttons=buttons)


def _privacy(bot: Bot) -> str:
    periods = {notices.MESSAGES_KEPT: bot.keep_messages_days, notices.IDLE_CHATS_KEPT: bot.keep_idle_chats_days}
    told = [notice(bot.language, days=days) for notice, days in periods.items() if days]
    if told:
        told.append(notices.MAY_WAIT(bot.language, days=LONGEST_WAIT.days))
    return "\n\n".join([notices.PRIVACY(bot.language), *told])


def _about_the_link(chat: Chat, message: Message, command: Command) -> str:
    if command.argument == DEAD_LINK:
        return notices.DEAD_LINK(chat.bot.language)
    admin = message.person and user_access_of(chat.bot, chat.channel, message.person.external_id).is_admin
    return notices.YOU_ARE_ADMIN(chat.bot.language) if admin else ""


def _listing(chat: Chat, message: Message) -> str:
    """The answer to /memory. Stored data is listed on every plan, even while the bot does not use it."""
    reading, language = read_memory(chat), chat.bot.language
    stored = [reading.text, reading.earlier_text] if filled(reading.lines) or reading.earlier_text else []
    if profile := profile_in(chat, speakers_of([message])):
        stored.append("\n".join([notices.PROFILE(language), *(trait.line for trait in profile)]))
    if names := documents_of(chat.bot, chat).filter(status=Status.DONE).values_list("name", flat=True):
        stored.append("\n".join([notices.DOCUMENTS(language), *names]))
    if titles := notes_of(chat).values_list("title", flat=True)[:LISTED_TITLES]:
        stored.append("\n".join([notices.NOTES(language), *titles]))
    if titles_of_cards := titles_from(chat, LISTED_TITLES):
        stored.append("\n".join([notices.CARDS(language), *titles_of_cards]))
    if failures := FailureLogEntry.objects.filter(chat=chat).count():
        stored.append(notices.FAILURES(language, count=failures))
    if rules_of(chat.bot, chat).exists():
        stored.append(notices.HAS_RULES(language))
    if not entitlements_of(chat.workspace).memory:
        stored.append(notices.MEMORY_OFF(language))
    elif missed_on_free(chat, progress_of(chat)).exists():
        enqueue(UPDATE_MEMORY, chat.id, chat.workspace_id)
        stored.append(notices.CATCHING_UP(language))
    return "\n\n".join(filter(None, stored)) or notices.MEMORY_EMPTY(language)


def _forget(chat: Chat, message: Message, command: Command, channel: Channel | None, lease: Lease) -> Message:
    person = message.person
    assert person or not chat.is_group, "A message in a group always has a sender."
    only = None if can_manage_chat(chat, person, channel) else person
    if command.erases_all:
        finish, done = prepare_to_erase(chat, message, only), notices.PERSON_ERASED if only else notices.CHAT_ERASED
    else:
        finish, done = prepare_to_forget(chat, message, command.argument, only), notices.FORGOTTEN
    with committing(chat, lease) as locked_chat:
        outcome, language = finish(locked_chat), chat.bot.language
        counts = [
            notice(language, count=count) for kind, notice in _COUNTED.items() if (count := outcome.removed[kind])
        ]
        caveat = [notices.BY_WORDS_ALONE(language)] if outcome.by_words_alone else []
        text = " ".join([(done if outcome.found else notices.NOTHING_TO_FORGET)(language), *counts, *caveat])
        return store_reply(locked_chat, text, answers=message, kind=Message.Kind.NOTICE)
