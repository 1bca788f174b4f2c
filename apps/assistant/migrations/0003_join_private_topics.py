"""Earlier releases stored each topic of a private chat as a chat of its own. They become threads of the oldest one.

Every seq gets a new one, so that what was answered, and what memory has read, are each still one stretch from the start.
Where topics disagree on a value, the latest stays in its field and the others become notes.
"""

import itertools
import re
from collections import defaultdict
from typing import Any

from django.db import migrations
from django.db.models import F, Q

from apps.memory.prompt import fold
from apps.search.terms import keys_of, terms_of

AT_ONCE = 1000
LONGEST_VALUE = 4000
SLOT = ("field_id", "note", "subject_id", "day")
WORDS = {"en": ("topic", "earlier"), "ru": ("тема", "ранее")}
UNDATED, REMEMBERED, ANSWERED, WAITING = range(4)
# These are made again from what remains.
DERIVED = ("chats.Expiry", "memory.Draft", "memory.Overview", "memory.Memory", "cards.ReadCursor")
NAMING_A_CHAT = ("bots.Problem", "billing.Usage", "cards.Run", "privacy.Copy")


def join_all(apps: Any, schema_editor: Any) -> None:
    schema_editor.execute("SET CONSTRAINTS ALL IMMEDIATE")  # As during a restore, so that both ways run alike.
    private = apps.get_model("chats.Chat").objects.filter(channel="telegram", is_group=False, account="")
    for bot, user in list(private.exclude(topic="").values_list("bot", "external_id").distinct()):
        Joining(apps, list(private.filter(bot=bot, external_id=user).order_by("created_at", "id"))).run()


class Joining:
    def __init__(self, apps: Any, chats: list[Any]) -> None:
        self.apps, self.chats, self.home = apps, chats, chats[0]
        self.latest_first = sorted(chats, key=lambda chat: chat.last_message_at, reverse=True)
        self.topics = {chat.id: chat.topic for chat in chats}
        self.ours = {"workspace_id": self.home.workspace_id, "chat_id": self.home.id}
        self.memories = {one.chat_id: one for one in self.rows("memory.Memory")}
        self.seqs = {chat.id: [0] for chat in chats}  # The new seqs, by the old ones.
        self.versions = {chat.id: {0: 0} for chat in chats}
        self.version = 0
        self.ends = [0] * 4  # The last seq of each stage.

    def run(self) -> None:
        self.number_messages()
        unread = self.unread_by_cards()
        self.chain_versions()
        self.move_messages()
        self.move_seqs()
        self.join_entries()
        self.drop_doubles()
        self.move_the_rest()
        self.set_cursors(unread)
        self.save_chat()

    def model(self, name: str) -> Any:
        return self.apps.get_model(name)

    def rows(self, name: str, chat: str = "chat_id") -> Any:
        return self.model(name).objects.filter(**{f"{chat}__in": list(self.topics)})

    def seq(self, chat: Any, old: int) -> int:
        return int(self.seqs[chat][min(old, len(self.seqs[chat]) - 1)])

    def number_messages(self) -> None:
        """Orders all seqs by stage and then by time, keeping each topic's own order and its gaps."""
        keys = []
        for place, chat in enumerate(self.chats):
            due = self.rows("chats.Message").filter(Q(addressed=True) | Q(operator__isnull=False), chat=chat)
            asked = {seq: (sent_at, bool(by)) for seq, sent_at, by in due.values_list("seq", "sent_at", "operator")}
            cursor = self.memories[chat.id].cursor if chat.id in self.memories else 0
            stage, moment = REMEMBERED, 0.0
            for seq in range(1, chat.last_seq + 1):
                if seq in asked:  # Anything else stays right behind the message before it.
                    sent_at, by_a_member = asked[seq]
                    waits = seq > chat.answered_seq and not by_a_member
                    stage = max(stage, WAITING if waits else ANSWERED if seq > cursor else REMEMBERED)
                    moment = max(moment, sent_at.timestamp())
                keys.append((UNDATED if seq <= chat.undated_seq else stage, moment, place, seq))
        for new, (stage, _, place, _) in enumerate(sorted(keys), 1):
            self.seqs[self.chats[place].id].append(new)
            self.ends[stage:] = [new] * len(self.ends[stage:])

    def unread_by_cards(self) -> list[Any] | None:
        """None if cards have read none of the topics."""
        if not (cursors := list(self.rows("cards.ReadCursor"))):
            return None
        unread = self.rows("chats.Message").filter(kind="dialog", withheld=False)
        for one in cursors:
            unread = unread.exclude(chat=one.chat_id, seq__gt=one.start, seq__lte=one.cursor)
        return list(unread.values_list("id", flat=True))

    def chain_versions(self) -> None:
        """Puts the topics' histories one after another, each starting empty, so that old replies are still explained."""
        stored = list(self.rows("memory.Version").order_by("number"))
        self.rows("memory.Version").update(number=F("number") + 10**9)
        for chat in self.chats:
            own, number = [one for one in stored if one.chat_id == chat.id], self.version
            for version in own:
                self.versions[chat.id][version.number] = version.number + number
                version.number += number
                version.restores = version.restores and version.restores + number
                version.seq, version.chat_id = self.seq(chat.id, version.seq), self.home.id
            revisions = list(self.model("memory.Revision").objects.filter(version__in=own))
            for revision in revisions:
                revision.source_seqs = [self.seq(chat.id, seq) for seq in revision.source_seqs]
            self.save(revisions, "source_seqs")
            self.save(own, "number", "restores", "seq", "chat")
            self.version = max([number, *(one.number for one in own)])
            self.add_version([(entry, "", []) for entry in self.rows("memory.Entry").filter(chat=chat)])

    def add_version(self, values: list[tuple[Any, str, list[int]]]) -> None:
        if not values or len(self.chats) == 1:
            return
        self.version += 1
        version = self.model("memory.Version").objects.create(
            **self.ours, number=self.version, author="merge", seq=self.ends[REMEMBERED]
        )
        revision, ours = self.model("memory.Revision"), {"workspace_id": version.workspace_id, "version": version}
        revision.objects.bulk_create(
            revision(**ours, **{n: getattr(entry, n) for n in (*SLOT, "label")}, value=value, source_seqs=seqs)
            for entry, value, seqs in values
        )

    def move_messages(self) -> None:
        calls = list(self.rows("assistant.ToolCall", "round__question__chat").annotate(of=F("round__question__chat")))
        for call in calls:
            call.trace = self.trace(call.of, call.trace)
        self.save(calls, "trace")
        messages = list(self.rows("chats.Message").only("chat", "seq", "answers_seq", "trace"))
        self.rows("chats.Message").update(seq=F("seq") + self.ends[WAITING])  # Frees the new seqs.
        for one in messages:
            old, one.chat_id = one.chat_id, self.home.id
            one.thread, one.seq = self.topics[old], self.seq(old, one.seq)
            one.answers_seq = one.answers_seq and self.seq(old, one.answers_seq)
            one.trace = one.trace and self.trace(old, one.trace)
        self.save(messages, "chat", "thread", "seq", "answers_seq")
        self.save([one for one in messages if one.trace], "trace")

    def trace(self, chat: Any, trace: dict[str, Any]) -> dict[str, Any]:
        moved = {key: [self.seq(chat, seq) for seq in trace[key]] for key in ("messages", "recalled") if key in trace}
        version = {"memory_version": self.versions[chat].get(old, 0)} if (old := trace.get("memory_version")) else {}
        return trace | moved | version

    def move_seqs(self) -> None:
        summaries = list(self.rows("memory.Summary"))
        self.rows("memory.Summary").update(through_seq=F("through_seq") + self.ends[WAITING])
        for one in summaries:
            one.thread, one.through_seq = self.topics[one.chat_id], self.seq(one.chat_id, one.through_seq)
        self.save(summaries, "thread", "through_seq")

        claims = list(self.rows("cards.Claim").only("chat", "seq"))
        for one in claims:
            one.seq = self.seq(one.chat_id, one.seq)
        self.save(claims, "seq")

        # Keys are salted with the chat's id. Vectors and tags stay, since making them again would cost tokens.
        index = self.rows("search.IndexedMessage").select_related("message")
        indexed = list(index.only("message__seq", "message__text", "message__description"))
        for one in indexed:
            terms = terms_of(f"{one.message.description}\n{one.message.text}".strip())
            one.seq, one.keys = one.message.seq, keys_of(terms, self.home.id)
        self.save(indexed, "seq", "keys")

        copies = list(self.rows("privacy.Copy").only("chat_id", "since", "seqs"))
        for one in copies:
            one.since, one.seqs = self.seq(one.chat_id, one.since), [self.seq(one.chat_id, seq) for seq in one.seqs]
        self.save(copies, "since", "seqs")

        for span in list(self.rows("imports.Span", "part__chat").select_related("part")):
            seqs = self.seqs[span.part.chat_id][span.first : span.last + 1]
            for _, run in itertools.groupby(enumerate(seqs), lambda pair: pair[1] - pair[0]):
                row = [seq for _, seq in run]
                type(span).objects.create(workspace_id=span.workspace_id, part=span.part, first=row[0], last=row[-1])
            span.delete()

    def join_entries(self) -> None:
        rivals = defaultdict(list)
        for entry in self.rows("memory.Entry").select_related("field").order_by("-pinned", "-updated_at"):
            rivals[tuple(getattr(entry, name) for name in SLOT)].append(entry)
        for kept, *others in rivals.values():
            for other in others:
                self.join_entry(kept, other)
        self.rows("memory.Entry").update(chat=self.home)
        sources = self.model("memory.Source").objects.order_by("message__seq").values_list("message__seq", flat=True)
        entries = self.rows("memory.Entry").order_by("created_at")
        self.add_version([(one, one.value, list(sources.filter(entry=one))) for one in entries])

    def join_entry(self, kept: Any, other: Any) -> None:
        topic, earlier = WORDS[self.home.bot.language]
        if kept.day and kept.field.summed and not kept.pinned:
            value = _total(other.value, kept.value) or "; ".join(dict.fromkeys([other.value, kept.value]))
        elif fold(other.value) == fold(kept.value):
            value = kept.value
        else:
            value = f"{kept.value} ({earlier}: {other.value})" if kept.day and not kept.pinned else ""
        if 0 < len(value) <= LONGEST_VALUE:
            kept.value = value
            kept.save(update_fields=["value"])
            self.model("memory.Source").objects.filter(entry=other).update(entry=kept)
            other.delete()
            return
        name = f"{other.field.label if other.field else other.label}"[:30]
        place, notes = f"{topic} {self.topics[other.chat_id] or 1}", self.rows("memory.Entry").filter(field=None)
        label = f"{name} ({other.day}, {place})" if other.day else f"{name} ({place})"
        labels = (f"{label} {number}" if number > 1 else label for number in itertools.count(1))
        other.label = next(one for one in labels if not notes.filter(note=fold(one)).exists())
        other.field, other.day, other.former_day, other.note = None, None, None, fold(other.label)
        other.save()

    def drop_doubles(self) -> None:
        for rows in map(self.rows, ("schedules.Timer", "schedules.Cancellation")):
            rows.exclude(id__in=rows.order_by("schedule_id", "id").distinct("schedule_id").values("id")).delete()
        traits = self.rows("memory.Trait").filter(replaced=False)
        latest = traits.order_by("person_id", "key", "-said_at").distinct("person_id", "key")
        traits.exclude(id__in=latest.values("id")).update(replaced=True)

    def move_the_rest(self) -> None:
        for name in DERIVED:
            self.rows(name).delete()
        others = [chat.id for chat in self.chats[1:]]
        for relation in self.home._meta.get_fields(include_hidden=True):
            if relation.one_to_many:
                name = relation.field.name
                relation.related_model.objects.filter(**{f"{name}__in": others}).update(**{name: self.home})
        for name in NAMING_A_CHAT:
            self.rows(name).filter(workspace_id=self.home.workspace_id).update(chat_id=self.home.id)
        copying = self.model("assistant.ToolCall").objects.filter(workspace_id=self.home.workspace_id)
        for call in copying.filter(trace__has_key="copied_from", trace__copied_from__has_any_keys=[*map(str, others)]):
            call.trace["copied_from"] = list({*call.trace["copied_from"], str(self.home.id)})
            call.save(update_fields=["trace"])
        jobs = self.model("core.Job").objects
        waiting = set(jobs.filter(subject__in=others).values_list("kind", "queue"))
        jobs.filter(subject__in=others).delete()
        due = [(kind, queue, self.home.id) for kind, queue in waiting] + [("overview", "background", self.home.bot_id)]
        for kind, queue, subject in due:
            jobs.get_or_create(
                kind=kind, subject=subject, defaults={"workspace_id": self.home.workspace_id, "queue": queue}
            )

    def set_cursors(self, unread_by_cards: list[Any] | None) -> None:
        if self.memories:
            edited = max(self.seq(chat, one.edited_seq) for chat, one in self.memories.items())
            values = {"cursor": self.ends[REMEMBERED], "version": self.version, "edited_seq": edited}
            self.model("memory.Memory").objects.create(**self.ours, **values)
        if unread_by_cards is not None:
            self.model("cards.ReadCursor").objects.create(**self.ours, cursor=self.ends[WAITING])
            reread = self.model("cards.Reread")
            rows = (reread(**self.ours, message_id=one, reason="changed") for one in unread_by_cards)
            reread.objects.bulk_create(rows, ignore_conflicts=True, batch_size=AT_ONCE)

    def save_chat(self) -> None:
        chats, latest = self.chats, self.latest_first[0]
        free = [chat for chat in chats if chat.free_from is not None]
        behind = [self.seq(chat.id, chat.indexed_seq + 1) - 1 for chat in chats if chat.indexed_seq < chat.last_seq]
        values = {
            "topic": "",
            "last_thread": latest.topic,
            "dialog_starts": {c.topic: self.seq(c.id, c.dialog_starts[""]) for c in chats if c.dialog_starts},
            **{name: getattr(latest, name) for name in ("title", "blocked", "last_message_at", "dormant")},
            **{name: any(getattr(chat, name) for chat in chats) for name in ("paused", "opted_out")},
            "time_zone": next((chat.time_zone for chat in self.latest_first if chat.time_zone), ""),
            "epoch": max(chat.epoch for chat in chats) + 1,
            "undated_seq": self.ends[UNDATED],
            "answered_seq": self.ends[ANSWERED],
            "last_seq": self.ends[WAITING],
            # Leaving a few messages out of the activity is better than counting some twice.
            "counted_seq": max(self.seq(chat.id, chat.counted_seq) for chat in chats),
            "indexed_seq": min(behind, default=self.ends[WAITING]),
            "free_from": min((self.seq(chat.id, chat.free_from) for chat in free), default=None),
            "free_to": None
            if any(chat.free_to is None for chat in free)
            else max((self.seq(chat.id, chat.free_to) for chat in free), default=None),
        }
        stored = self.model("chats.Chat").objects
        stored.filter(id__in=[chat.id for chat in chats[1:]]).delete()
        stored.filter(id=self.home.id).update(**values)

    def save(self, rows: list[Any], *fields: str) -> None:
        if rows:
            type(rows[0]).objects.bulk_update(rows, fields, batch_size=AT_ONCE)


def _total(one: str, other: str) -> str:
    """The sum of two whole numbers in the same unit. Empty for any other values."""
    first, second = (re.fullmatch(r"(\d{1,9})(\D*)", value) for value in (one, other))
    return f"{int(first[1]) + int(second[1])}{second[2]}" if first and second and first[2] == second[2] else ""


class Migration(migrations.Migration):
    dependencies = [
        ("assistant", "0002_copying_calls"),
        ("billing", "0007_cached_tokens"),
        ("bots", "0013_listed_and_former_users"),
        ("cards", "0006_claims_by_wording"),
        ("chats", "0012_threads"),
        ("core", "0004_standby"),
        ("imports", "0006_sign_outs"),
        ("knowledge", "0002_model_names"),
        ("memory", "0009_threads"),
        ("notebook", "0002_model_names"),
        ("privacy", "0004_earlier_forwards"),
        ("schedules", "0001_initial"),
        ("search", "0002_indexed_messages"),
    ]

    operations = [migrations.RunPython(join_all, migrations.RunPython.noop)]
