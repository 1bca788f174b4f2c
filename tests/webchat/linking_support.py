import re
from urllib.parse import parse_qs, urlsplit

from django.db import transaction
from django.utils import timezone

from apps.bots.models import Bot
from apps.chats.intake import Incoming, chats_at, receive
from apps.chats.models import Message
from apps.webchat import linking
from apps.webchat.models import WebChat
from apps.webchat.visitors import Visitor, place_of
from tests.support import rows, work
from tests.waiting import eventually


class Browser:
    """A visitor, who does what the page's routes do."""

    def __init__(self, bot, external_id="guest:a"):
        self.bot, self.scope = bot, bot.owner.scope
        self.visitor = Visitor(rows(Bot).get(id=bot.id), external_id)
        rows(WebChat).get_or_create(workspace=bot.owner.member.workspace, bot_id=bot.id, defaults={"enabled": True})

    def write(self, text, sent_at=None):
        with self.scope(), transaction.atomic():
            linking.hold(self.visitor)
            said = Incoming(
                *place_of(self.visitor), text, is_command=text.startswith("/"), sent_at=sent_at or timezone.now()
            )
            receive(self.visitor.bot, said)

    def ask(self, text, sent_at=None):
        self.write(text, sent_at)
        work()
        return (self.transcript() or [""])[-1]

    def transcript(self):
        with self.scope():
            address, _ = place_of(self.visitor)
            messages = Message.objects.filter(chat__in=chats_at(self.visitor.bot, address), thread=address.thread)
            return list(messages.order_by("seq").values_list("text", flat=True))

    @property
    def state(self):
        with self.scope():
            return linking.state_of(self.visitor)

    @property
    def start(self):
        return f"/start {parse_qs(urlsplit(self.state.url).query)['start'][0]}"

    def open_telegram(self, chat=1):
        """Presses Start, and returns what the bot says."""
        before = len(self.bot.account.texts(chat))
        self.bot.write(self.start, chat=chat)
        eventually(lambda: self.bot.account.texts(chat)[before:])
        return self.bot.account.texts(chat)[before]

    def code(self, chat=1):
        return re.search(r"\d{6}", self.open_telegram(chat))[0]

    def finish(self, code):
        with self.scope():
            linking.finish(visitor=self.visitor, code=code)

    def link(self, chat=1):
        self.finish(self.code(chat))
        work()
        return self

    def unlink(self):
        with self.scope():
            linking.unlink(visitor=self.visitor)
