"""Word's equations, written on one line."""

from typing import Any

from apps.knowledge.formats.marks import fraction, root, term, with_scripts
from apps.knowledge.formats.word.package import name_of, tag, value


def formula(element: Any) -> str:
    def part(name: str) -> str:
        return "".join(map(formula, element.findall(tag(f"m:{name}"))))

    def setting(name: str, default: str = "") -> str:
        return value(element, f"m:{name_of(element)}Pr/m:{name}", default)

    def rows(holder: Any = element) -> list[str]:
        return [formula(row) for row in holder.findall(tag("m:e"))]

    match name_of(element):
        case "t":
            return str(element.text or "")
        case "del" | "moveFrom":
            return ""
        case "f" if setting("type") == "noBar":
            return f"{part('num')}; {part('den')}"
        case "f":
            return fraction(part("num"), part("den"))
        case "rad":
            return root(part("deg"), part("e"))
        case "sSup" | "sSub" | "sSubSup":
            return with_scripts((base := part("e")) and term(base), part("sub"), part("sup"))
        case "sPre":
            return with_scripts(" ", part("sub"), part("sup")) + part("e")
        case "limLow":
            return with_scripts(part("e"), part("lim"), "")
        case "limUpp":
            return with_scripts(part("e"), "", part("lim"))
        case "nary":
            return f"{with_scripts(setting('chr', '∫'), part('sub'), part('sup'))} {term(part('e'))}"
        case "func":
            return f"{part('fName')} {term(part('e'))} "
        case "d":
            return setting("begChr", "(") + setting("sepChr", "|").join(rows()) + setting("endChr", ")")
        case "m":
            return "[" + "; ".join(", ".join(rows(row)) for row in element.findall(tag("m:mr"))) + "]"
        case "eqArr":
            return "; ".join(rows())
        case "acc":
            return term(part("e")) + setting("chr", "\u0302")
        case "bar":
            return f"bar({part('e')})"
    return "".join(map(formula, element))
