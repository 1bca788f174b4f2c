"""Fonts that draw signs in the place of letters. In Symbol, "mg" is drawn as "μγ"."""

from apps.knowledge.formats.marks import SYMBOL

_SYMBOL_FROM_20 = " !∀#∃%&∋()*+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"
_SYMBOL_FROM_A0 = "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑"
_FONTS = {
    "symbol": dict(enumerate(_SYMBOL_FROM_20, 0x20)) | dict(enumerate(_SYMBOL_FROM_A0, 0xA0)),
    "wingdings": dict(zip(b" (*JKLlnoqvx\x9f\xa7\xa8\xab\xd8", " ☎✉☺😐☹●■☐☐❖☒•▪☐★➢", strict=True))
    | dict(zip(b"\xdf\xe0\xe1\xe2\xe7\xe8\xf0\xfb\xfc\xfd\xfe", "←→↑↓←→⇨✗✓☒☑", strict=True)),
    "wingdings 2": dict(zip(b" OPQRST\xa3", " ✗✓☒☑☒☒☐", strict=True)),
    "wingdings 3": {0x20: " "},
    "webdings": dict(zip(b" ar", " ✓✗", strict=True)),
}
PRIVATE = range(0xF020, 0xF100)  # Where Windows puts the signs of such a font.


def as_drawn(text: str, font: str) -> str:
    if (signs := _FONTS.get(font.lower())) is None:
        return text
    return "".join(
        signs.get(code & 0xFF, SYMBOL) if code < 0x100 or code in PRIVATE else chr(code) for code in map(ord, text)
    )
