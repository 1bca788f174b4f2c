"""A remark that asks the bot to remember something: making rules of it, and saying what was stored."""

from apps.assistant import notices
from apps.assistant.permissions import admin_behind, can_manage_chat
from apps.assistant.step import Step
from apps.bots.models import Problem
from apps.chats.daily_cap import use_chat_daily_quota
from apps.chats.locking import committing
from apps.chats.media import media_of
from apps.chats.models import Message, Person
from apps.core.shared_things import WRITERS
from apps.knowledge.models import Rule
from apps.knowledge.rule_requests import asks_to_remember
from apps.knowledge.rule_writing import Draft, Outcome, draft_rules, keep
from apps.llm.errors import Misconfigured, OverLimit, Unusable
from apps.memory.profile import speakers_of
from apps.search.indexing import reindex
from apps.search.question import Question
from apps.search.terms import terms_of

A_DAY = 100  # Rules do not count as replies, so this keeps one chat from spending the month's tokens.


def is_unread_remark(message: Message) -> bool:
    if message.attachment.replace(" ", "_") in WRITERS:  # The words of a poll or a contact are not said to the bot.
        return False
    return not (message.remark or message.forwarded or message.is_trigger) and asks_to_remember(message.text)


def take_remark(step: Step, remark: Message) -> Message | None:
    """Make rules from a remark and return the notice, if any. A remark that asks for more is also answered."""
    chat = step.chat
    try:
        if not (step.lease.retries or use_chat_daily_quota(chat, "rule", a_day=A_DAY)):
            return _give_up(step, remark)
        drafts, asks_more = draft_rules(chat, remark, Question(remark.text, chat.bot, chat, step.allowed))
    except OverLimit:
        raise
    except (Misconfigured, Unusable) as error:
        step.report(Problem.Area.RULES, error.cause)
        return _give_up(step, remark)
    step.succeeded(Problem.Area.RULES)
    if not drafts:
        with committing(chat, step.lease) as locked_chat:
            _note(remark, "no_rule")
            points_at_a_quote = remark.quote and len(terms_of(remark.text)) <= 1  # «Запомни это»
            return step.tell(locked_chat, notices.OWN_WORDS(step.language), about=remark) if points_at_a_quote else None
    media = media_of(remark)
    needs_an_answer = asks_more or (media and media.kind != "sound") or remark != step.new[0]
    return _store(step, remark, drafts, done=not needs_an_answer)


def _store(step: Step, remark: Message, drafts: list[Draft], *, done: bool) -> Message:
    chat, author = step.chat, Person.objects.filter(id__in=speakers_of([remark])).first()
    admin = admin_behind(chat, author)
    contested = any(draft.contradicts for draft in drafts)
    in_charge = contested and can_manage_chat(chat, author, step.channel)

    def may_change(rule: Rule) -> bool:
        if not rule.chat_id:
            return admin is not None
        return in_charge or bool(rule.source and rule.source.person_id == remark.person_id)

    with committing(chat, step.lease) as locked_chat:
        outcomes = [keep(locked_chat, draft, may_change=may_change) for draft in drafts]
        stored = [outcome.rule for outcome in outcomes if outcome.what == "stored"]
        _note(remark, "stored" if stored else outcomes[0].what.replace("owners", "protected"), done=done)
        reindex(locked_chat, remark)
        said = [_confirmation(outcome, step.language) for outcome in outcomes]
        buttons = [
            [notices.FOR_EVERYONE(step.language) + f": {rule.title}" * (len(stored) > 1), f"/rules share {rule.code}"]
            for rule in (stored if admin else ())
        ]
        said += [notices.THIS_CHAT_ONLY(step.language)] if buttons else []
        return step.tell(
            locked_chat, "\n\n".join(said), about=remark, kind=Message.Kind.LISTING, buttons=buttons or None
        )


def _confirmation(outcome: Outcome, language: str) -> str:
    rule = outcome.rule
    lines = [notices.FOR_OUTCOME[outcome.what](language, title=rule.title, text=rule.text)]
    return "\n".join(lines + [notices.REPLACES(language, title=old.title, text=old.text) for old in outcome.replaced])


def _give_up(step: Step, remark: Message) -> Message:
    """Say that the rule was not saved, since the model's reply that follows might promise to remember it."""
    with committing(step.chat, step.lease) as locked_chat:
        _note(remark, "failed")
        return step.tell(locked_chat, notices.RULE_FAILED(step.language), about=remark)


def _note(remark: Message, outcome: str, *, done: bool = False) -> None:
    """Record the remark's outcome. With `done` it leaves the dialog, where it would outlive its rule."""
    remark.remark, remark.kind = outcome, Message.Kind.RULE if done else remark.kind
    remark.save(update_fields=["remark", "kind"])
