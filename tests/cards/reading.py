"""Giving a bot histories to read, and looking at its cards."""

from tests.support import export_of, work

DAY = 24 * 3600


def group(bot, number, texts, *, day=0, name=None):
    """Imports a supergroup in which Anna and Boris take turns."""
    chat = {"id": number, "name": name or f"Group {number}", "type": "private_supergroup"}
    return bot.upload("result.json", export_of(texts, start=1_700_000_000 + day * DAY, **chat), "imports")


def run(bot, **options):
    bot.owner.call("POST", f"bots/{bot.id}/card-runs/", options)
    work()
    return bot.listed("card-runs")[0]


def titles(bot):
    return sorted(card["title"] for card in bot.listed("cards"))


def card(bot, title):
    (found,) = [one for one in bot.listed("cards") if one["title"] == title]
    return bot.owner.call("GET", f"cards/{found['id']}/")


def said_on(bot, title):
    """Its statements, each with the chat and the id of its sources."""
    return {
        one["text"]: [(source["chat"], source["external_id"]) for source in one["sources"]]
        for one in card(bot, title)["statements"]
    }


def outline(whole):
    """A card, without what differs between two bots that read the same."""
    statements = [
        (one["text"], one["done"], str(one["until"]), [source["external_id"] for source in one["sources"]])
        for one in whole["statements"]
    ]
    return whole["title"], sorted(whole["aliases"]), sorted(statements)


def everything(bot):
    return sorted(outline(bot.owner.call("GET", f"cards/{one['id']}/")) for one in bot.listed("cards"))
