"""Keeping rules, and fetching those that a message calls for."""

from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.db.models.functions import Now
from django.http import Http404
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.billing.entitlements import entitlements_of, require_plus
from apps.bots.models import Bot
from apps.chats.models import Chat
from apps.core.errors import Refusal
from apps.core.jobs.enqueue import enqueue
from apps.knowledge.models import Rule, RuleVersion
from apps.search.apps import EMBED
from apps.search.queries import best_of, indexed
from apps.search.question import Question

FETCHED = 5
MOST_OF_A_BOT, MOST_ALWAYS_OF_A_BOT = 2000, 50
MOST_OF_A_CHAT, MOST_ALWAYS_OF_A_CHAT = 50, 20
USE_IS_NOTED_EVERY = timedelta(minutes=1)


class NoRoom(Refusal):
    code = "rule_limit"


def within_reach(bot_id: UUID, chat_id: UUID | None) -> Q:
    """A condition on rules, documents and passages: the whole bot's, and this chat's own."""
    return Q(bot=bot_id) & (Q(chat=None) | Q(chat=chat_id))


def rules_of(bot: Bot, chat: Chat | None) -> QuerySet[Rule]:
    """The rules in force that belong to this chat alone or, without a chat, to the whole bot."""
    return Rule.objects.filter(bot=bot, chat=chat, replaced_at=None).order_by("created_at")


def fetch_rules(question: Question, count: int = FETCHED) -> list[Rule]:
    """The rules that always apply, then the best matches among the others."""
    rules = _in_force(*question.reach)
    return [*rules.filter(always=True).order_by("created_at"), *best_of(rules.filter(always=False), question, count)]


def _in_force(bot_id: UUID, chat_id: UUID | None) -> QuerySet[Rule]:
    rules = Rule.objects.filter(within_reach(bot_id, chat_id), replaced_at=None)
    overriding = Rule.objects.filter(bot=bot_id, chat=chat_id, chat__isnull=False, replaced_at=None)
    return rules.exclude(id__in=overriding.exclude(overrides=None).values("overrides"))


def try_message(bot: Bot, chat: Chat | None, text: str) -> tuple[list[Rule], bool]:
    """The rules that the message would fetch, and whether search by meaning failed. No use is recorded."""
    question = Question(text, bot, chat, entitlements_of(bot.workspace))
    return fetch_rules(question), question.failed


def note_use(rules: Iterable[Rule]) -> None:
    recently = timezone.now() - USE_IS_NOTED_EVERY
    if ids := [rule.id for rule in rules if rule.last_used_at is None or rule.last_used_at < recently]:
        # Skip locked rows: many chats use one rule at once, and none should wait to record that.
        unlocked = Rule.objects.filter(id__in=ids).select_for_update(no_key=True, skip_locked=True)
        with transaction.atomic():
            Rule.objects.filter(id__in=unlocked.values("id")).update(last_used_at=Now())


@transaction.atomic
def create_rule(*, bot: Bot, values: Mapping[str, Any], by: Member) -> Rule:
    """Create a bot-wide rule, or return an identical one that already exists."""
    require_plus(bot.workspace)
    rule = Rule(workspace_id=bot.workspace_id, bot=bot, member=by, **values)
    return rules_of(bot, None).filter(title=rule.title, text=rule.text, always=rule.always).first() or save_rule(rule)


def save_rule(rule: Rule) -> Rule:
    """Save a new or changed rule. Word search finds it at once, and search by meaning once it is embedded."""
    check_room(rule)
    for name, value in indexed(rule.searched_text, rule.bot_id).items():
        setattr(rule, name, value)
    rule.save()
    enqueue(EMBED, rule.bot_id, rule.workspace_id)
    return rule


@transaction.atomic
def edit_rule(*, rule: Rule, values: Mapping[str, Any], by: Member) -> Rule:
    require_plus(rule.workspace)
    rule = _locked(rule)
    before = {"title": rule.title, "text": rule.text}
    for name, value in values.items():
        setattr(rule, name, value)
    if before != {"title": rule.title, "text": rule.text}:
        RuleVersion.objects.create(workspace_id=rule.workspace_id, rule=rule, **before)
        rule.member = by
    return save_rule(rule)


def retitle_rule(rule: Rule, title: str) -> None:
    """Replaces the title that the rule was made with, in its earlier versions too. A title changed since then stays."""
    versions = RuleVersion.objects.filter(rule=rule)
    first = versions.order_by("until").values_list("title", flat=True).first() or rule.title
    versions.filter(title=first).update(title=title)
    if rule.title == first:
        rule.title = title
        Rule.objects.filter(id=rule.id).update(title=title, **indexed(rule.searched_text, rule.bot_id))
        enqueue(EMBED, rule.bot_id, rule.workspace_id)


@transaction.atomic
def share_rule(*, rule: Rule, by: Member | None) -> Rule:
    """Make a chat's rule bot-wide. It then belongs to the member, and erasing the chat no longer deletes it."""
    require_plus(rule.workspace)
    rule = _locked(rule)
    if rule.chat_id:
        outdated = rules_of(rule.bot, None).filter(Q(id=rule.overrides_id) | Q(text=rule.text))
        replace_rules([old.id for old in outdated], rule)
        # A chat that had suspended this wording keeps it suspended.
        suspending = Rule.objects.filter(bot=rule.bot_id, chat__isnull=False, overrides__text=rule.text)
        suspending.exclude(id=rule.id).update(overrides=rule)
        rule.chat = rule.source = None  # `overrides` stays, so that restoring either rule finds the other.
        rule.member, rule.shared_at = by, timezone.now()
        check_room(rule)
        rule.save()
        RuleVersion.objects.filter(rule=rule).delete()
    return rule


def replace_rules(ids: Collection[UUID], successor: Rule | None) -> None:
    Rule.objects.filter(id__in=ids, replaced_at=None).update(replaced_at=timezone.now(), successor=successor)


@transaction.atomic
def delete_rule(*, rule: Rule) -> None:
    """Delete a rule, on any plan. A rule that it had replaced stays replaced, by whatever replaced this one."""
    successor = Rule.objects.filter(id=rule.id).select_for_update().values_list("successor", flat=True).first()
    Rule.objects.filter(successor=rule).update(successor=successor)
    Rule.objects.filter(id=rule.id).delete()


def versions_of(rule: Rule) -> QuerySet[RuleVersion]:
    return RuleVersion.objects.filter(rule=rule).order_by("-until")


def _locked(rule: Rule) -> Rule:
    if (stored := Rule.objects.select_for_update(no_key=True).filter(id=rule.id).first()) is None:
        raise Http404
    if stored.replaced_at:
        raise Refusal(_("This rule has been replaced, and is kept only as history."), code="rule_replaced")
    return stored


def check_room(rule: Rule) -> None:
    others = Rule.objects.filter(bot=rule.bot_id, chat=rule.chat_id, replaced_at=None).exclude(id=rule.id)
    taken = others.aggregate(all=Count("*"), always=Count("id", filter=Q(always=True)))
    most, always = (MOST_OF_A_CHAT, MOST_ALWAYS_OF_A_CHAT) if rule.chat_id else (MOST_OF_A_BOT, MOST_ALWAYS_OF_A_BOT)
    if taken["all"] >= most:
        raise NoRoom(_("The limit of %(most)d rules is reached. Delete one first.") % {"most": most})
    if rule.always and taken["always"] >= always:
        raise NoRoom(_("At most %(most)d rules can apply always.") % {"most": always}, field="always")
