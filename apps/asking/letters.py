"""What an admin who asked from their chat is told. It is written as it is sent, so no copy of it is kept."""

from django.utils.translation import gettext as _

from apps.asking.answers import Answer, Found, answer_to
from apps.asking.apps import ANSWERED, NEEDS_PLUS, STARTED
from apps.asking.inquiries import REFUSALS, inquiries
from apps.attention.models import Notification
from apps.attention.wording import Letter
from apps.core.mail import public_address
from apps.core.text import one_line, shorten

# Together these keep the list within one message.
MOST_PEOPLE = 15
LONGEST_NAME = 60
LONGEST_WORDS = 120


def letter_for(notification: Notification) -> Letter | None:
    if notification.kind != ANSWERED:
        texts = {
            STARTED: _("I am looking through the chats. The list will come here."),
            NEEDS_PLUS: _("Asking about everyone needs the Plus plan."),
        }
        return Letter("", str(texts.get(notification.kind) or REFUSALS[notification.kind]))
    inquiry = inquiries().filter(notification=notification).first()
    return Letter("", _text_of(answer_to(inquiry))) if inquiry else None


def _text_of(answer: Answer) -> str:
    if answer.status == "failed":
        found, coverage = [_("This question could not be answered.")], []
    else:
        found = [_("People found: %(count)d") % {"count": len(answer.people)}, *map(_line, answer.people[:MOST_PEOPLE])]
        coverage = [_("Period: %(period)s") % {"period": answer.period}, answer.coverage]
    if (rest := len(answer.people) - MOST_PEOPLE) > 0:
        found.append(_("… and %(count)s more in the web admin.") % {"count": rest})
    blocks = (
        [f"🔎 {answer.inquiry.question}"],
        found,
        [*coverage, *(f"⚠️ {gap.detail}" for gap in answer.gaps)],
        [public_address(answer.inquiry.get_absolute_url())],
    )
    return "\n\n".join(filter(None, map("\n".join, blocks)))


def _line(person: Found) -> str:
    line = person.lines[0]
    words = one_line(line.words)
    if len(words) > LONGEST_WORDS and line.quote:
        words = "…" * bool(line.before) + one_line(line.quote + line.after)
    quoted = _("“%(words)s”") % {"words": shorten(words, LONGEST_WORDS)}
    return f"• {shorten(one_line(person.who), LONGEST_NAME)}: {quoted}"
