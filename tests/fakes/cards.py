"""A model for cards that reads only marked messages."""

import re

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
