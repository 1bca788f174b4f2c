from decimal import Decimal

from django.utils.formats import number_format
from django.utils.translation import pgettext

_SIGNS = {"usd": "$", "eur": "€", "gbp": "£", "rub": "₽"}
# Stripe counts every other currency in hundredths.
_WHOLE = "bif clp djf gnf jpy kmf krw mga pyg rwf vnd vuv xaf xof xpf"
_THOUSANDTHS = "bhd jod kwd omr tnd"


def from_minor_units(amount: int, currency: str) -> Decimal:
    return Decimal(amount).scaleb(0 if currency in _WHOLE.split() else -3 if currency in _THOUSANDTHS.split() else -2)


def money(amount: Decimal | float, currency: str = "usd") -> str:
    """Formats an amount. Model calls cost fractions of a cent, so a small one keeps two significant digits."""
    size = abs(Decimal(str(amount)))
    places = 0 if size == size.to_integral() else min(max(2, 1 - size.adjusted()), 8)
    values = {"number": number_format(round(size, places), places, force_grouping=True)}
    if currency not in _SIGNS:
        text = f"{values['number']}\u00a0{currency.upper()}"
    else:
        text = pgettext("an amount of money", "%(sign)s%(number)s") % (values | {"sign": _SIGNS[currency]})
    return f"−\u2060{text}" if amount < 0 else text
