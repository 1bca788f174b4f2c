"""A list item's number in figures, letters or Roman numerals."""

import string

_ALPHABETS = {"Letter": string.ascii_lowercase, "russian": "абвгдежзиклмнопрстуфхцчшщыэюя"}
_ROMAN = {"c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


def numeral(count: int, form: str) -> str:
    """`form` is a name that Word uses, such as "lowerLetter" or "upperRoman"."""
    text = "" if form in ("none", "bullet") else f"{count:02}" if form == "decimalZero" else str(count)
    letters = next((letters for name, letters in _ALPHABETS.items() if name in form), "")
    if 0 < count <= 10 * len(letters):  # After z come aa and bb.
        text = letters[(count - 1) % len(letters)] * ((count - 1) // len(letters) + 1)
    elif "Roman" in form and 0 < count < 400:
        text = ""
        for sign, worth in _ROMAN.items():
            times, count = divmod(count, worth)
            text += sign * times
    return text.upper() if "upper" in form.lower() else text
