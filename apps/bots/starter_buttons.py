"""The buttons that come with a bot's greeting."""

from collections.abc import Iterable

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from apps.bots.validators import holds_no_token
from apps.core.text import one_line, shorten

MOST_STARTER_BUTTONS = 10
LONGEST_LABEL = 100


def checked_starter_buttons(given: Iterable[str]) -> list[str]:
    """Turns labels into `Bot.starter_buttons`. Raises ValidationError."""
    labels = list(dict.fromkeys(filter(None, map(one_line, given))))
    if len(labels) > MOST_STARTER_BUTTONS:
        raise ValidationError(_("There can be at most %(most)d buttons.") % {"most": MOST_STARTER_BUTTONS})
    for label in labels:
        holds_no_token(label)
        about = {"label": shorten(label, 40), "most": LONGEST_LABEL}
        if len(label) > LONGEST_LABEL:
            raise ValidationError(_("“%(label)s” is longer than %(most)d characters.") % about)
        if label.startswith("/"):
            raise ValidationError(_("“%(label)s” is a command. Put it in the menu, or write it in words.") % about)
    return labels
