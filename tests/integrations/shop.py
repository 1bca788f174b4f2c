"""A small site on the fake server, and a bot that reads it."""

from tests.support import work


def html(title, body, *, head="", headers=None, encoding="utf-8"):
    page = f"<!doctype html><html><head><title>{title}</title>{head}</head><body>{body}</body></html>"
    return 200, page.encode(encoding), {"Content-Type": "text/html", **(headers or {})}


def text(content, kind="text/plain"):
    return 200, content.encode() if isinstance(content, str) else content, {"Content-Type": kind}


def redirect(target, status=301):
    return status, b"", {"Location": target}


def links(*targets):
    return " ".join(f'<a href="{target}">more</a>' for target in targets)


class Shop:
    def __init__(self, bot, website):
        self.bot, self.website, self.served = bot, website, website.pages
        website.otherwise = (404, b"")

    def add(self, path="/", *, wait=True, **settings):
        self.id = self.bot.owner.call(
            "POST", f"bots/{self.bot.id}/sites/", {"url": self.website.url + path, **settings}
        )["id"]
        return self.settle() if wait else None

    def call(self, method, path="", body=None):
        return self.bot.owner.call(method, f"sites/{self.id}/{path}", body)

    def settle(self):
        work()
        work("site", retries=1)  # The crawl's end waits for its last document.
        work()
        return self.call("GET")

    def refresh(self):
        self.call("POST", "refresh/")
        return self.settle()

    def pages(self):
        return {page["url"].removeprefix(self.website.url): page for page in self.call("GET", "pages/")["results"]}

    def outcomes(self):
        return {path: page["code"] or page["state"] for path, page in self.pages().items()}

    def known(self):
        """What the bot knows of each page."""
        ids = {path: page["document_id"] for path, page in self.pages().items() if page["document_id"]}
        found = {path: self.bot.owner.call("GET", f"documents/{one}/passages/")["results"] for path, one in ids.items()}
        return {path: "\n".join(one["text"] for one in passages) for path, passages in found.items()}

    def asked(self):
        return [one.path for one in self.website.heard]
