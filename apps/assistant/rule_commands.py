"""/rules: lists, deletes and shares rules. A button sends the same command with the rule's code."""

from dataclasses import dataclass

from apps.accounts.models import Member
from apps.assistant import notices
from apps.assistant.numbered_lists import LONGEST_LABEL, LONGEST_LINE, is_a_number, numbers_last_shown
from apps.assistant.permissions import admin_behind, can_manage_chat
from apps.billing.entitlements import NeedsPlus, entitlements_of
from apps.chats.channels import Channel
from apps.chats.locking import committing
from apps.chats.models import Chat, Message
from apps.chats.outbox import store_reply
from apps.core.jobs.leases import Lease
from apps.core.text import one_line, shorten
from apps.knowledge.models import Rule
from apps.knowledge.rules import NoRoom, delete_rule, replace_rules, rules_of, share_rule

LISTED_OF_THE_BOT = 20

_BUTTON = "/rules delete "
_DELETE = ("delete", "del", "remove", "удалить", "удали")


@dataclass(frozen=True)
class Requester:
    chat: Chat
    message: Message
    admin: Member | None
    in_charge: bool

    def may_delete(self, rule: Rule) -> bool:
        if not rule.chat_id:
            return self.admin is not None
        return self.in_charge or bool(rule.source and rule.source.person_id == self.message.person_id)


def run_rules(chat: Chat, message: Message, argument: str, channel: Channel | None, lease: Lease) -> Message:
    verb, *names = argument.casefold().replace(",", " ").split() or [""]
    in_charge = verb in _DELETE and can_manage_chat(chat, message.person, channel)
    asker, language = Requester(chat, message, admin_behind(chat, message.person), in_charge), chat.bot.language
    with committing(chat, lease) as locked_chat:
        rules, buttons = _rules_for(asker), None
        named, numbers = {rule.code: rule for rule in rules}, numbers_last_shown(chat, _BUTTON) if names else {}
        if not (names and verb in (*_DELETE, "share")) or (is_a_number(names[0]) and not numbers):
            text, buttons = _listing(asker, rules)
        else:
            act = _share if verb == "share" else _delete
            found = dict.fromkeys(named.get(numbers.get(name, name)) for name in names)
            text = "\n".join(act(asker, rule) if rule else notices.NO_SUCH_RULE(language) for rule in found)
        return store_reply(locked_chat, text, answers=message, kind=Message.Kind.LISTING, buttons=buttons)


def _rules_for(asker: Requester) -> list[Rule]:
    """The chat's rules, plus the bot-wide ones for an admin in a private chat. Those are as secret as the prompt."""
    chat = asker.chat
    shared = rules_of(chat.bot, None).order_by("-created_at") if asker.admin and not chat.has_other_readers else []
    return [*rules_of(chat.bot, chat).select_related("source"), *shared]


def _listing(asker: Requester, rules: list[Rule]) -> tuple[str, list[list[str]] | None]:
    language, own = asker.chat.bot.language, sum(bool(rule.chat_id) for rule in rules)
    shown = list(enumerate(rules[: own + LISTED_OF_THE_BOT], 1))
    lines = [f"{number}. {shorten(one_line(f'{rule.title}: {rule.text}'), LONGEST_LINE)}" for number, rule in shown]
    parts = [[notices.CHAT_RULES(language), *lines[:own]] if own else [notices.NO_RULES(language)]]
    if lines[own:]:
        more = [notices.MORE_RULES(language, count=len(rules) - len(shown))] if len(rules) > len(shown) else []
        parts.append([notices.BOT_RULES(language), *lines[own:], *more])
    if not entitlements_of(asker.chat.workspace).memory:
        parts = [*parts * bool(rules), [notices.RULES_OFF(language)]]
    parts += [[notices.HOW_TO_DELETE(language)]] if rules else []
    buttons = [[shorten(f"🗑 {n}. {rule.title}", LONGEST_LABEL), _BUTTON + rule.code] for n, rule in shown]
    return "\n\n".join(map("\n".join, parts)), buttons or None


def _delete(asker: Requester, rule: Rule) -> str:
    if not asker.may_delete(rule):
        return notices.NOT_YOUR_RULE(asker.chat.bot.language)
    if not rule.chat_id:  # A bot-wide rule is only retired, so that a mistaken tap can be undone.
        replace_rules([rule.id], None)
        return notices.RULE_RETIRED(asker.chat.bot.language, title=rule.title)
    delete_rule(rule=rule)
    return notices.RULE_DELETED(asker.chat.bot.language, title=rule.title)


def _share(asker: Requester, rule: Rule) -> str:
    language = asker.chat.bot.language
    if asker.admin is None:
        return notices.ADMIN_SHARES(language)
    try:
        share_rule(rule=rule, by=asker.admin)
    except NeedsPlus:
        return notices.RULES_OFF(language)
    except NoRoom:
        return notices.FOR_OUTCOME["full"](language)
    return notices.RULE_SHARED(language, title=rule.title)
