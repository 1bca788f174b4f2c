from tests.support import catch_up, work

KNEES = "Who mentioned knee pain?"


def picks(*quotes):
    """A model that cites each message that holds one of the quotes."""
    return lambda call: {
        "matches": [{"id": n, "quote": one} for n, line in call.numbered.items() for one in quotes if one in line]
    }


def say(bot, text, chat=1, **fields):
    update = bot.write(text, chat=chat, **fields)
    work()
    return update


def start(bot, question=KNEES, **more):
    return bot.owner.api("POST", f"bots/{bot.id}/questions/", {"question": question, **more})


def again(bot, answer):
    return bot.owner.call("GET", f"questions/{answer['id']}/")


def ask(bot, question=KNEES, *, indexed=True, **more):
    if indexed:
        catch_up()
    started = start(bot, question, **more).json()
    work("asking.answer", retries=10)
    return again(bot, started)


def found(answer):
    return {person["who"].split()[0]: [one["words"] for one in person["messages"]] for person in answer["people"]}


def gaps(answer):
    return [gap["code"] for gap in answer["gaps"]]


def judged(model):
    return [line.partition(": ")[2] for call in model.seen("judge") for line in call.numbered.values()]
