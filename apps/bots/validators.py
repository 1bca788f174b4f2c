import functools
import zoneinfo

from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator
from django.utils.translation import gettext_lazy as _

from apps.core.text import TELEGRAM_TOKEN


def at_most(characters: int) -> MaxLengthValidator:
    return MaxLengthValidator(characters, _("This has %(show_value)d characters; the limit is %(limit_value)d."))


def holds_no_token(text: str) -> None:
    if TELEGRAM_TOKEN.search(text):
        raise ValidationError(_("This holds a Telegram bot token. A token belongs only in the token field."))


@functools.cache
def time_zones() -> list[str]:
    return sorted(zoneinfo.available_timezones() - {"localtime", "Factory"})


def known_time_zone(name: str) -> None:
    if name not in time_zones():
        raise ValidationError(_("This is not a known time zone. Use a name such as Europe/Moscow or UTC."))


def usable_temperature(value: float) -> None:
    if not 0 <= value <= 2:
        raise ValidationError(_("The temperature must be between 0 and 2."))
