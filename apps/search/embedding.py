"""Giving a bot's rules, passages and messages their vectors, a batch at a time, and again when the model changes."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

import pgvector
from django.apps import apps
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery

from apps.accounts.models import Workspace
from apps.billing.daily_share import DailyShare, charging
from apps.billing.entitlements import Entitlements, entitlements_of
from apps.billing.metering import Caller
from apps.billing.models import Purpose
from apps.bots.models import Bot, Problem
from apps.bots.outages import retry_after_model_error
from apps.bots.problems import first_with_problems, recent_problems, report, succeeded
from apps.chats.daily_share import share_of
from apps.chats.models import Message
from apps.core import standby
from apps.core.database import ASYNC_COMMIT, fetch
from apps.core.jobs.enqueue import enqueue_unless_backing_off
from apps.core.jobs.isolation import isolated
from apps.core.jobs.leases import Lease
from apps.llm.client import embed
from apps.llm.errors import Misconfigured, Outage, Overflow, OverShare, Unreadable, Unusable
from apps.llm.routes import Route, is_low_on_tokens, route_for
from apps.search.apps import EMBED, TAG
from apps.search.models import IndexedMessage, Searchable

TEXTS_AT_ONCE = 64
LONGEST_TEXT = 1500  # The start of a long message says what it is about. Words still find the rest.
SHORTEST_CUT = 100
PROBE = "test"
CRASHES_BEFORE_ONE_BY_ONE = 3

Vector = list[float] | None

# Plain SQL, so that each row's commit need not wait for the disk: a vector that a crash loses is made again.
# The keys are compared as text to keep Postgres from choosing their index over the primary key.
_STORE = f"""
UPDATE {{table}} SET vector = %(vector)s::vector, vector_model = %(model)s, vector_size = %(size)s
WHERE id = %(id)s AND keys::text = %(keys)s::integer[]::text RETURNING {ASYNC_COMMIT}
"""


@dataclass(frozen=True)
class Progress:
    model: str  # Empty if embeddings are switched off.
    done: int
    total: int
    held_back: bool  # Embedding is paused because the token allowance is low.


def embed_some(lease: Lease) -> bool:
    standby.require_live()  # The job pays for all that the bot has waiting, not only for what is new.
    if (bot := first_with_problems(Bot.objects.select_related("workspace").filter(id=lease.subject))) is None:
        return False
    allowed = entitlements_of(bot.workspace)
    route = route_for(bot.workspace_id, Purpose.EMBEDDING, allowed)
    if not (allowed.memory and route.is_on):
        return False
    caller = Caller(bot.workspace, bot.id, None, Purpose.EMBEDDING, allowed)
    embed_batch = _embed_one_by_one if lease.crashes >= CRASHES_BEFORE_ONE_BY_ONE else _embed
    for share, batch in _batches(bot, route, allowed):
        with suppress(OverShare), charging(share):  # That person's documents wait for tomorrow.
            embed_batch(bot, lease, caller, route, batch)
            return bool(_outdated_kinds(bot, route))
    return False


def embed_everywhere() -> None:
    """Enqueues embedding and tagging for bots with waiting rows, as after a change of model, plan or month."""
    by_workspace: dict[UUID, dict[UUID, set[str]]] = {}
    for workspace_id, bot_id, *models in Bot.objects.values_list("workspace", "id", *_model_name_bounds()):
        if found := set(models) - {None}:
            by_workspace.setdefault(workspace_id, {})[bot_id] = found
    for workspace in Workspace.objects.filter(id__in=by_workspace):
        with isolated(workspace.id):
            route = route_for(workspace.id, Purpose.EMBEDDING)
            behind = [bot_id for bot_id, models in by_workspace[workspace.id].items() if models != {route.model}]
            for bot_id in behind if behind and route.is_on and entitlements_of(workspace).memory else ():
                enqueue_unless_backing_off(EMBED, bot_id, workspace.id)
    untagged = IndexedMessage.objects.filter(untagged=True, bot__tagging=True)
    for bot_id, workspace_id in untagged.values_list("bot", "workspace").distinct():
        enqueue_unless_backing_off(TAG, bot_id, workspace_id)


def progress_of(bot: Bot, allowed: Entitlements) -> Progress:
    route, done, total = route_for(bot.workspace_id, Purpose.EMBEDDING), 0, 0
    for kind in _kinds():
        counts = dict(kind.objects.filter(bot=bot).values_list("vector_model").annotate(count=Count("*")))
        done, total = done + counts.get(route.model, 0), total + sum(counts.values())
    return Progress(route.model if route.is_on else "", done, total, done < total and is_low_on_tokens(route, allowed))


@functools.cache
def _kinds() -> list[type[Searchable]]:
    """The searchable models, in the order in which they are embedded."""
    return sorted((m for m in apps.get_models() if issubclass(m, Searchable)), key=lambda kind: kind.urgency)


def _model_name_bounds() -> list[Subquery]:
    """Subqueries for a bot's lowest and highest `vector_model` of each kind. If both are current, every row is."""
    rows = (kind._base_manager.filter(bot=OuterRef("id")).values("vector_model") for kind in _kinds())
    return [Subquery(some.order_by(f"{order}vector_model")[:1]) for some in rows for order in ("", "-")]


def _outdated_kinds(bot: Bot, route: Route) -> list[tuple[type[Searchable], str]]:
    """The kinds that have rows to embed, each with a model name that such rows carry. The empty name comes first."""
    # Plain SQL, because the ORM took a third of the job's CPU to build this as six subqueries.
    bounds = "(SELECT ARRAY[min(vector_model), max(vector_model)] FROM {} WHERE bot_id = %(bot)s)"
    [row] = fetch(f"SELECT {', '.join(bounds.format(kind._meta.db_table) for kind in _kinds())}", {"bot": bot.id})
    ends = zip(_kinds(), row, strict=True)
    return [(kind, model) for kind, models in ends for model in models if model not in (None, route.model)]


def _batches(bot: Bot, route: Route, allowed: Entitlements) -> Iterator[tuple[DailyShare | None, list[Searchable]]]:
    """The next batch and the share that it counts against. Each further one leaves out the earlier ones' senders."""
    for kind, model in dict.fromkeys(_outdated_kinds(bot, route)):
        if kind.urgency and is_low_on_tokens(route, allowed):
            return
        rows: QuerySet[Any] = kind.objects.filter(bot=bot, vector_model=model).defer(None).defer("vector")
        if kind is IndexedMessage:
            rows = rows.select_related("chat", "message__person")
        if sent_in := getattr(kind, "sent_in", ""):
            sources = Message.objects.select_related("chat__bot", "person")
            while source := sources.filter(id__in=rows.values(sent_in)[:1]).first():
                if batch := list(rows.filter(**{sent_in: source})[:TEXTS_AT_ONCE]):
                    yield share_of(source.chat, [source]), batch
                rows = rows.exclude(**{f"{sent_in}__person": source.person} if source.person else {sent_in: source})
            rows = rows.filter(**{sent_in: None})
        if batch := list(rows[:TEXTS_AT_ONCE]):
            yield None, batch


def _embed(bot: Bot, lease: Lease, caller: Caller, route: Route, batch: Sequence[Searchable]) -> None:
    batch = sorted(batch, key=lambda row: not row.deserves_a_vector)
    texts = [row.searched_text[:LONGEST_TEXT] for row in batch if row.deserves_a_vector]
    try:
        # While the provider gives no usable vectors, a try costs one word and not a whole batch.
        if texts and lease.retries and recent_problems(bot).filter(cause="no_embeddings").exists():
            _probe(caller, route)
        vectors = (_vectors(caller, route, texts) if texts else []) + [None] * (len(batch) - len(texts))
    except OverShare:
        raise
    except Outage as error:
        retry_after_model_error(error, bot, lease, Problem.Area.SEARCH)
    except Misconfigured as error:
        lacking = error.cause.endswith(("model_missing", "model_bad_answer"))
        retry_after_model_error(
            Misconfigured("no_embeddings", error.detail) if lacking else error, bot, lease, Problem.Area.SEARCH
        )
    _store(bot, route, batch, vectors)
    if texts:
        succeeded(bot, Problem.Area.SEARCH)


def _embed_one_by_one(bot: Bot, lease: Lease, caller: Caller, route: Route, batch: Sequence[Searchable]) -> None:
    """A row that still crashes is left to be found by its words, so that it does not hold up the bot's others."""
    for row in batch:
        with isolated(row.pk, passing=OverShare):
            _embed(bot, lease, caller, route, [row])
            continue
        _store(bot, route, [row], [None])
        report(bot, Problem.Area.SEARCH, "internal", about=row.pk)  # No other row's success mends this one.


def _vectors(caller: Caller, route: Route, texts: list[str], *, probed: bool = False) -> list[Vector]:
    """Embeds the texts, halving a refused batch and cutting a text that is too long, so that one cannot block all."""
    try:
        return [*embed(caller, route, [text or "-" for text in texts])]
    except (Unusable, Unreadable) as error:
        if not probed:
            _probe(caller, route)
        if len(texts) > 1:
            halves = (texts[: len(texts) // 2], texts[len(texts) // 2 :])
            return [vector for half in halves for vector in _vectors(caller, route, half, probed=True)]
        if isinstance(error, Overflow) and len(texts[0]) > SHORTEST_CUT:
            return _vectors(caller, route, [texts[0][: len(texts[0]) // 2]], probed=True)
        return [None]


def _probe(caller: Caller, route: Route) -> None:
    """Raises Misconfigured if the provider fails even on a trivial text, since the fault is then not in the batch."""
    try:
        embed(caller, route, [PROBE])
    except (Unusable, Unreadable) as error:
        raise Misconfigured("model_missing", error.detail) from None


def _store(bot: Bot, route: Route, batch: Sequence[Searchable], vectors: list[Vector]) -> None:
    for row, vector in zip(batch, vectors, strict=True):
        # One row per statement, to avoid a deadlock with an erasure. A row whose keys have changed is skipped.
        values = {"vector": pgvector.Vector(vector).to_text() if vector else None, "size": len(vector or ())}
        which = {"id": row.pk, "keys": row.keys, "model": route.model}
        fetch(_STORE.format(table=row._meta.db_table), values | which)
    if size := max(len(vector or ()) for vector in vectors):  # Another size means another model under the old name.
        other_size = Q(vector_size__gt=0, vector_size__lt=size) | Q(vector_size__gt=size)
        for kind in _kinds():
            kind.objects.filter(other_size, bot=bot, vector_model=route.model).update(vector_model="")
