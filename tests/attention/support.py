from apps.attention.models import Notification
from tests.attention.conftest import ADMIN
from tests.support import rows, work


def told(bot, admin=ADMIN):
    return bot.account.texts(admin)


def reply_to(bot, text, *, about, admin=ADMIN, **fields):
    """The admin replies to the latest notification that holds the words `about`."""
    index = max(n for n, said in enumerate(told(bot, admin)) if about in said)
    sent = rows(Notification).filter(external_id=str(admin)).exclude(sent_at=None).order_by("sent_at")
    ids = list(dict.fromkeys(one.part_ids[0] for one in sent))
    quoted = bot.account.update(told(bot, admin)[index], chat=admin, message_id=int(ids[index] or 1))["message"]
    quoted["from"] = {"id": bot.account.id, "is_bot": True, "first_name": "Bot"}
    bot.write(text, chat=admin, reply_to_message=quoted, **fields)
    settle()


def settle():
    """Runs the jobs, and then the notifications that were waiting for something."""
    work()
    rows(Notification).filter(state="pending", tries__gt=0).update(send_after="2000-01-01T00:00Z")
    work(retries=1)


def inbox(bot, query=""):
    return bot.get(f"attention/{query}")["results"]
