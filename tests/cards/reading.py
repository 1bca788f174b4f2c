"""A model that reads marked messages, and histories for it to read."""

import re

from tests.support import export_of, work

DAY = 24 * 3600
KINDS = {"!": "task", "+": "done", "=": "decision", "?": "question"}


def reads_marks(call):
    """Each message "SUBJECT > TEXT" gives a statement, and any other gives none.

    SUBJECT is "I", "#Project", "~Topic" or "Name (aka, aka) [who]". TEXT may begin with a mark of KINDS or with
    "aspect:", and may end with "-> SUBJECT" for a link or with "<- words" for the known statement that it replaces.
    """
    subjects, statements = {}, []
    known = re.findall(r"^(k\d+) .*?: (.*)", call.last, re.MULTILINE)

    def id_of(written, writer):
        if written == "I":
            return writer
        kind = {"#": "project", "~": "topic"}.get(written[0], "person")
        name, aka, who = re.fullmatch(r"[#~]?(.*?)(?: \((.*)\))?(?: \[(.*)\])?", written).groups("")
        subject = {"id": f"n{len(subjects) + 1}", "kind": kind, "name": name, "aka": aka.split(", "), "who": who}
        return subjects.setdefault(written, subject)["id"]

    for number, line in call.numbered.items():
        if found := re.fullmatch(
            r".*? \((s\d+)\).*?: (.*?) > ([!+=?]?)(?:(\w+): )?(.*?)(?: -> (.*))?(?: <- (.*))?", line
        ):
            writer, about, mark, aspect, text, link, old = found.groups("")
            statements.append(
                {"src": [number], "about": id_of(about, writer), "kind": KINDS.get(mark, "fact"), "text": text}
                | {"aspect": aspect or "none", "link": link and id_of(link, writer), "repeats": ""}
                | {"replaces": next((key for key, words in known if old and old in words), "")}
            )
    return {"subjects": list(subjects.values()), "statements": statements}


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


def everything(bot):
    """All cards, without what differs between two bots that read the same."""
    whole = [bot.owner.call("GET", f"cards/{one['id']}/") for one in bot.listed("cards")]
    return sorted(
        (
            one["title"],
            sorted(one["aliases"]),
            sorted(
                (s["text"], s["done"], str(s["until"]), [x["external_id"] for x in s["sources"]])
                for s in one["statements"]
            ),
        )
        for one in whole
    )
