"""The job that answers a question, a step in each run: widen its words, search, and judge batch after batch."""

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from apps.asking.apps import ANSWERED, NEEDS_PLUS
from apps.asking.inquiries import PURPOSE, inquiries
from apps.asking.judging import judge
from apps.asking.models import Candidate, Inquiry
from apps.asking.search_words import terms_for, widen
from apps.attention.notifying import Recipient, notify
from apps.billing.entitlements import Entitlements, entitlements_of
from apps.billing.metering import Caller
from apps.core import standby
from apps.core.jobs.leases import Lease, RetryLater, backoff
from apps.llm.errors import Misconfigured, Outage, Unusable
from apps.search.everyone import live_chats, search_everyone
from apps.search.indexing import catch_up_all
from apps.search.question import Question

MOST_CANDIDATES = 500
NEAREST = 100
# Messages to a call, at their first and second try. Few at the second, since one message can get a batch refused.
BATCH_SIZES = (25, 5)
MOST_CALLS = 30
MOST_RETRIES = 4  # Somebody is waiting, so a provider that stays down ends the answer.
LONGEST_WAIT = 60
MOST_CRASHES = 3


def work_on(lease: Lease) -> bool:
    standby.require_live()
    unfinished = inquiries().filter(id=lease.subject, finished_at=None)
    if (inquiry := unfinished.select_related("bot__workspace").first()) is None:
        return False
    allowed = entitlements_of(inquiry.bot.workspace)
    if lease.crashes >= MOST_CRASHES or not allowed.memory:
        cause = "internal" if allowed.memory else NEEDS_PLUS
    else:
        try:
            if _step(inquiry, allowed, lease):
                return True
            cause = inquiry.cause
        except Outage as error:
            if lease.retries < MOST_RETRIES:
                raise RetryLater(min(max(backoff(lease.retries), error.retry_after), LONGEST_WAIT)) from None
            cause = error.cause
        except Misconfigured as error:
            cause = error.cause
    _finish(inquiry, cause, lease)
    return False


def _step(inquiry: Inquiry, allowed: Entitlements, lease: Lease) -> bool:
    """False if there was nothing more to do."""
    if inquiry.words is None:
        _widen(inquiry, allowed)
    elif inquiry.searched_at is None:
        _search(inquiry, allowed, lease)
    elif inquiry.calls < MOST_CALLS and (batch := _next_batch(inquiry)):
        _judge(inquiry, allowed, batch, lease)
    else:
        return False
    return True


def _widen(inquiry: Inquiry, allowed: Entitlements) -> None:
    try:
        widening = widen(_next_call(inquiry, allowed), inquiry)
    except Unusable:
        _row(inquiry).update(words=[], not_widened=True)
    else:
        days = [] if widening.date_is_subject else inquiry.days
        _row(inquiry).update(words=widening.words, about_silence=widening.about_silence, days=days)


def _search(inquiry: Inquiry, allowed: Entitlements, lease: Lease) -> None:
    catch_up_all(inquiry.bot, live_chats(inquiry.bot))
    question = Question(" ".join([inquiry.question, *(inquiry.words or ())]), inquiry.bot, None, allowed)
    found = search_everyone(question, terms_for(inquiry), inquiry.periods, most=MOST_CANDIDATES, nearest=NEAREST)
    names = ("chats", "chats_missed", "messages", "by_words_alone", "left_out")
    figures = {name: getattr(found, name) for name in names} | {"shortlisted": len(found.message_ids)}
    with transaction.atomic():
        lease.check()
        if _row(inquiry).update(searched_at=timezone.now(), **figures):
            ours = {"workspace_id": inquiry.workspace_id, "inquiry": inquiry}
            Candidate.objects.bulk_create(Candidate(**ours, message_id=one) for one in found.message_ids)


def _next_batch(inquiry: Inquiry) -> list[Candidate]:
    for tries, size in enumerate(BATCH_SIZES):
        if batch := list(_unjudged(inquiry).filter(tries=tries).select_related("message").order_by("id")[:size]):
            return batch
    return []


def _judge(inquiry: Inquiry, allowed: Entitlements, batch: list[Candidate], lease: Lease) -> None:
    try:
        judge(_next_call(inquiry, allowed), inquiry, batch)
    except Unusable as error:
        _row(inquiry).update(cause=error.cause)
    lease.check()
    for one in batch:  # One row a statement, to avoid a deadlock with an erasure.
        verdict = {name: getattr(one, name) for name in ("matches", "quote_start", "quote_end", "edited_at")}
        Candidate.objects.filter(id=one.id).update(tries=one.tries + 1, **verdict)
    _row(inquiry).update(read=Candidate.objects.filter(inquiry=inquiry, matches__isnull=False).count())


def _finish(inquiry: Inquiry, cause: str, lease: Lease) -> None:
    with transaction.atomic():
        lease.check()
        unread = _unjudged(inquiry).count()
        cause = cause if unread or not inquiry.searched_at else ""
        if _row(inquiry).update(finished_at=timezone.now(), unread=unread, cause=cause) and inquiry.channel:
            admin = Recipient(inquiry.member_id, inquiry.channel, inquiry.external_id)
            _row(inquiry).update(notification=notify(inquiry.bot, ANSWERED, [admin])[0])
    # Rows that an erasure has locked are its to delete.
    rest = Candidate.objects.filter(inquiry=inquiry).exclude(matches=True).select_for_update(skip_locked=True)
    with transaction.atomic():
        Candidate.objects.filter(id__in=rest.values("id")).delete()


def _next_call(inquiry: Inquiry, allowed: Entitlements) -> Caller:
    """Counts a call before it is made, so that the cap holds if the worker dies."""
    _row(inquiry).update(calls=F("calls") + 1)
    return Caller(inquiry.bot.workspace, inquiry.bot_id, None, PURPOSE, allowed)


def _unjudged(inquiry: Inquiry) -> QuerySet[Candidate]:
    return Candidate.objects.filter(inquiry=inquiry, matches=None, message__withheld=False)


def _row(inquiry: Inquiry) -> QuerySet[Inquiry]:
    """Empty once the question is erased, so that nothing made of it is written back."""
    return Inquiry.objects.filter(id=inquiry.id).exclude(question="")
