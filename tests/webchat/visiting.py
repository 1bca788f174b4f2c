import secrets
import time
from urllib.parse import urlencode

import jwt
from django.test import Client

from tests.support import work


def set_up(bot, **settings):
    return bot.owner.call("PATCH", f"bots/{bot.id}/web-chat/", {"enabled": True, **settings})


def new_secret(bot):
    return bot.owner.call("POST", f"bots/{bot.id}/web-chat/secret/")["secret"]


def signed(secret, sub, **claims):
    return jwt.encode({"sub": sub, "exp": int(time.time()) + 600} | claims, secret, "HS256")


class Browser:
    """Does what the page's script does."""

    def __init__(self, bot, token=None, address="192.0.2.1"):
        self.bot, self.token = bot, secrets.token_hex(32) if token is None else token
        self._client = Client(enforce_csrf_checks=True, headers={"X-Visitor": self.token}, REMOTE_ADDR=address)

    def request(self, method, path, **body):
        kind = "application/x-www-form-urlencoded"
        return self._client.generic(method, f"/chat/{self.bot.id}/{path}", urlencode(body), kind)

    def send(self, text="", **more):
        return self.request("POST", "messages/", **{"text": text, "key": secrets.token_hex(16)} | more)

    def poll(self, **query):
        return self.request("GET", f"messages/?{urlencode(query)}")

    def messages(self):
        return self.poll().json()["messages"]

    def texts(self):
        return [message["text"] for message in self.messages()]

    def ask(self, text="", **more):
        """Sends, runs the jobs, and returns the last message."""
        assert (answer := self.send(text, **more)).status_code == 200, answer.content
        work()
        return self.messages()[-1]

    def refusal(self, text="Hi", **more):
        answer = self.send(text, **more)
        assert answer.status_code >= 400
        return answer.json()["code"]
