"""A webhook together with the server that it posts to."""

import standardwebhooks

from apps.integrations.models.webhooks import CHOOSABLE
from tests.support import routine, work

EVERY_EVENT = [event for event, _ in CHOOSABLE]


def send_due():
    routine("integrations.webhooks.sending.start_due")
    work()


class Hook:
    def __init__(self, owner, website, *events, path="/hook", **more):
        made = owner.call("POST", "webhooks/", {"url": website.url + path, "events": events or EVERY_EVENT, **more})
        self.owner, self.website, self.path, self.id, self.secret = owner, website, path, made["id"], made["secret"]

    def call(self, method, path="", body=None):
        return self.owner.call(method, f"webhooks/{self.id}/{path}", body)

    def answers(self, *answer):
        self.website.pages[self.path] = answer

    def switch(self, on):
        self.call("PATCH", "", {"enabled": on})
        work()

    @property
    def heard(self):
        return [one for one in self.website.heard if one.path == self.path]

    def types(self):
        return [one.json["type"] for one in self.heard]

    def data(self, event):
        return [one.json["data"] for one in self.heard if one.json["type"] == event]

    def texts(self):
        return [data["message"]["text"] for data in self.data("message.received")]

    def log(self):
        return self.call("GET", "deliveries/")["results"][::-1]

    def states(self):
        return [one["state"] for one in self.log()]

    def verified(self, heard, secret=None):
        return standardwebhooks.Webhook(secret or self.secret).verify(heard.body, dict(heard.headers))
