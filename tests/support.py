"""Driving Remembot as its owners and their users do."""

import json
import re
import secrets
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from unittest import mock
from urllib.parse import urlencode, urlsplit

from django import db
from django.apps import apps
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models.functions import Now
from django.test import Client
from django_scopes import scope

from apps.accounts.keys import create_key
from apps.accounts.models import Member
from apps.accounts.workspaces import create_owner
from apps.billing.entitlements import set_plan
from apps.billing.models import Override
from apps.chats.models import Message
from apps.core.jobs.runner import run_job, run_routine
from apps.core.models import Job

PASSWORD = "tall green horse"
CARD = "Keep a card:\n---\nName: <pet's name>\nFood: <what it eats>\nFears: <what scares it>"


def rows(model):
    return model.objects.with_scopes_disabled()


def work(*kinds, retries=0):
    """Be the workers until nothing is due. With `retries`, that many waits are skipped."""
    jobs = Job.objects.filter(parked=False, token=None).order_by("-queue", "id")
    jobs = jobs.filter(kind__in=kinds) if kinds else jobs
    for _ in range(1000):
        if job := jobs.filter(run_at__lte=Now()).first():
            run_job(job.id)
        elif retries and jobs.update(run_at=Now()):
            rows(Message).exclude(send_after=None).update(send_after=None)
            retries -= 1
        else:
            return
    raise AssertionError("The jobs never end.")


def in_thread(function, *arguments):
    """For what runs outside the test's thread, which must hand back its own connection."""
    try:
        return function(*arguments)
    finally:
        db.connection.close()


def at_once(function, arguments):
    arguments = list(arguments)
    with ThreadPoolExecutor(len(arguments)) as pool:
        return list(pool.map(lambda argument: in_thread(function, argument), arguments))


def with_password(owner):
    owner.member.user.set_password(PASSWORD)
    owner.member.user.save()
    return owner


def routine(name):
    run_routine(f"apps.{name}")


def meanwhile(action, answer=None):
    """A script step that does something while the model is "thinking"."""
    return lambda _: (in_thread(action), answer)[1]


def tables_holding(text):
    found = []
    with db.connection.cursor() as cursor:
        for model in apps.get_models():
            cursor.execute(f"SELECT 1 FROM {model._meta.db_table} AS row WHERE row::text ILIKE %s", [f"%{text}%"])
            found += [model._meta.db_table] * bool(cursor.fetchone())
    return found


def sets(label, value, *sources, **more):
    return {"set": [{"sources": list(sources or [1]), "label": label, "value": value, **more}], "remove": []}


def reads_pairs(call):
    """A model that records each new message of the form "Label=value"."""
    pairs = ((number, re.search(r": (\w+)=(.*)", line)) for number, line in call.numbered.items())
    return {"set": [{"sources": [n], "label": pair[1], "value": pair[2]} for n, pair in pairs if pair], "remove": []}


def rule_from(title, text, *, asks_more=False, **more):
    """The rule writer's answer."""
    return {"rules": [{"title": title, "text": text, **more}], "asks_more": asks_more}


def export_of(texts, *, start=1_700_000_000, **chat):
    """A result.json in which two people take turns, a minute apart. A text may be a dict of fields instead."""
    messages = [
        {"id": n, "type": "message", "date_unixtime": str(start + 60 * n), "from_id": f"user{n % 2 + 1}"}
        | {"from": ("Boris", "Anna")[n % 2]}
        | (text if isinstance(text, dict) else {"text": text})
        for n, text in enumerate(texts, 1)
    ]
    return json.dumps({"name": "Anna", "type": "personal_chat", "id": 2, **chat, "messages": messages}).encode()


def catch_up():
    """What the routines do within a minute: indexing, embedding, tagging, and sweeping files."""
    for name in ("search.indexing.index_everywhere", "search.embedding.embed_everywhere", "core.files.sweep_files"):
        routine(name)
        work()


def stored_files():
    return [path.read_bytes() for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()]


def days_ago(days):
    """For a Telegram message's `date`."""
    return int(time.time()) - days * 24 * 3600


class Clock:
    """It keeps running from wherever it is set."""

    def __init__(self):
        self._ahead = timedelta()

    def __call__(self):
        return datetime.now(UTC) + self._ahead

    def set(self, moment):
        self._ahead = datetime.fromisoformat(moment).replace(tzinfo=UTC) - datetime.now(UTC)

    def forward(self, **span):
        self._ahead += timedelta(**span)


def tick():
    """What the routines do about schedules within seconds."""
    for name in ("timers.notice_new_chats", "dispatch.start_texts", "dispatch.start_prompts"):
        routine(f"schedules.{name}")
        work()


class Owner:
    def __init__(self, email, plan, telegram):
        self.member, self._telegram = create_owner(email=email), telegram
        self.key = create_key(member=self.member, name="tests")
        if plan:
            self.set_plan(plan)

    def colleague(self, role, email=None, **ticked):
        """Another account, invited into this workspace."""
        other = Owner(email or f"{role}@example.com", None, self._telegram)
        link = self.call("POST", "invitations/", {"email": other.member.user.email, "role": role})["link"]
        other.browser().post(urlsplit(link).path, ticked)
        other.member = rows(Member).get(user=other.member.user, workspace=self.member.workspace)
        other.key = create_key(member=other.member, name="tests")
        return other

    def scope(self):
        return scope(workspace=self.member.workspace_id)

    def set_plan(self, plan):
        with self.scope():
            set_plan(workspace=self.member.workspace, plan=plan)

    def billing(self):
        return self.call("GET", "billing/")

    def address(self, page):
        return f"/workspaces/{self.member.workspace_id}/{page}/"

    def override(self, **values):
        rows(Override).update_or_create(workspace=self.member.workspace, defaults=values)

    def api(self, method, path, body=None, **headers):
        data = body if isinstance(body, bytes) else "" if body is None else json.dumps(body)
        path = path if "://" in path else f"/api/v1/{path}"
        headers = {"Authorization": f"Bearer {self.key}", **headers}
        return Client().generic(method, path, data, "application/json", headers=headers)

    def call(self, method, path, body=None):
        response = self.api(method, path, body)
        assert response.status_code < 300, response.content
        return json.loads(content) if (content := response.getvalue()) else None

    def browser(self):
        client = Client()
        client.force_login(self.member.user)
        return client

    def bot(self, **fields):
        account = self._telegram.new_account()
        body = {"name": "Diary", "system_prompt": "You keep a diary.", "telegram_token": account.token, **fields}
        made = self.call("POST", "bots/", body)
        Job.objects.filter(kind="telegram.register").delete()  # It would only find the bot registered already.
        return LiveBot(self, made["id"], account)


class LiveBot:
    def __init__(self, owner, bot_id, account):
        self.owner, self.id, self.account = owner, bot_id, account
        self.mention = f"@{account.username}"

    def deliver(self, update, secret=None):
        webhook = self.account.webhook
        headers = {"X-Telegram-Bot-Api-Secret-Token": webhook["secret_token"] if secret is None else secret}
        body = update if isinstance(update, bytes) else json.dumps(update)
        return Client().post(urlsplit(webhook["url"]).path, body, "application/json", headers=headers).status_code

    def write(self, text=None, **fields):
        """Send a message, and leave its turn waiting."""
        update = self.account.update(text, **fields)
        assert self.deliver(update) == 200
        if "forward_origin" in fields:  # Skips the second for which a forward waits for its comment.
            Job.objects.filter(kind="turn").update(run_at=Now())
        return update

    def ask(self, text=None, **fields):
        """Send a message, run the jobs, and return what the bot sent."""
        before = len(self.account.sent)
        self.write(text, **fields)
        work()
        return "\n".join(params["text"] for params in self.account.sent[before:])

    def chats(self):
        return self.owner.call("GET", f"bots/{self.id}/chats/")["results"]

    def chat(self, chat=1):
        (found,) = [row for row in self.chats() if row["external_id"] == str(chat)]
        return found

    def messages(self, chat=1):
        return self.owner.call("GET", f"chats/{self.chat(chat)['id']}/messages/")["results"]

    def person(self, user=1, chat=1):
        people = self.in_chat("GET", "people/", chat=chat)["results"]
        (found,) = [row for row in people if row["external_id"] == str(user)]
        return found

    def memory(self, chat=1):
        return self.owner.call("GET", f"chats/{self.chat(chat)['id']}/memory/")

    def get(self, path):
        return self.owner.call("GET", f"bots/{self.id}/{path}")

    def in_chat(self, method, path="", body=None, chat=1):
        return self.owner.call(method, f"chats/{self.chat(chat)['id']}/{path}", body)

    def entry(self, label, chat=1):
        return next(entry for entry in self.memory(chat)["entries"] if entry["label"] == label)

    def react(self, message, emoji, *, chat=1, user=None):
        reacted = {
            "chat": {"id": chat, "type": "private" if chat > 0 else "supergroup"},
            "message_id": int(message["external_id"]),
            "user": {"id": user or chat},
            "new_reaction": [{"type": "emoji", "emoji": one} for one in emoji],
        }
        assert self.deliver({"update_id": self.account.update()["update_id"], "message_reaction": reacted}) == 200

    def rule(self, title, text, **more):
        return self.owner.call("POST", f"bots/{self.id}/rules/", {"title": title, "text": text, **more})

    def schedule(self, text="Ping", chat=1, **fields):
        """With no chat, for all."""
        body = {"chat_id": chat and self.chat(chat)["id"], "text": text, **fields}
        return self.owner.call("POST", f"bots/{self.id}/schedules/", body)

    def due(self):
        """Lets the schedules run, and returns what was sent as pairs of a chat and a text."""
        before = len(self.account.sent)
        tick()
        return sorted((params["chat_id"], params["text"]) for params in self.account.sent[before:])

    def listed(self, route):
        return self.get(f"{route}/")["results"]

    def trace(self, chat=1):
        return self.owner.call("GET", f"messages/{self.messages(chat)[-1]['id']}/trace/")

    def post_file(self, route, name, content, **fields):
        headers = {"Authorization": f"Bearer {self.owner.key}"}
        return Client().post(
            f"/api/v1/bots/{self.id}/{route}/", {"file": SimpleUploadedFile(name, content), **fields}, headers=headers
        )

    def upload(self, name, content, route="documents", **fields):
        """Returns its state once it has been read."""
        response = self.post_file(route, name, content, **fields)
        assert response.status_code == 201, response.content
        work()
        return self.owner.call("GET", f"{route}/{response.json()['id']}/")

    def send_file(self, name, content, **fields):
        return self.ask(document=self.account.attach(content, file_name=name), **fields)

    def search(self, q="", chat=1, **filters):
        return [
            hit["text"]
            for hit in self.in_chat("GET", f"search/?{urlencode({'q': q, **filters})}", chat=chat)["results"]
        ]

    def talk(self, text, session="s", **fields):
        """Over HTTP. The first call stores the message, and the repeat fetches its reply."""
        body, key = {"session_id": session, "text": text, **fields}, {"Idempotency-Key": secrets.token_hex()}
        with mock.patch("apps.api.talking.WAIT_SECONDS", 0):
            self.owner.api("POST", f"bots/{self.id}/messages/", body, **key)
            work()
            return self.owner.api("POST", f"bots/{self.id}/messages/", body, **key).json()["reply"]

    def make_admin(self, user):
        self.ask(
            f"/start {self.owner.call('POST', f'bots/{self.id}/admin-link/')['url'].partition('start=')[2]}", chat=user
        )

    def press(self, label, **where):
        before = len(self.account.sent)
        assert self.deliver(self.account.press(label, **where)) == 200
        work()
        return "\n".join(params["text"] for params in self.account.sent[before:])

    def put_memory(self, text, chat=1):
        return self.owner.api("PUT", f"chats/{self.chat(chat)['id']}/memory/", {"text": text})

    def sources(self, chat=1):
        """The texts of each entry's source messages, by label."""
        texts = {message["id"]: message["text"] for message in self.messages(chat)}
        return {
            entry["label"]: [texts[source] for source in entry["sources"]] for entry in self.memory(chat)["entries"]
        }

    def change(self, **fields):
        return self.owner.call("PATCH", f"bots/{self.id}/", fields)

    def problems(self):
        return [problem["code"] for problem in self.owner.call("GET", f"bots/{self.id}/")["problems"]]
