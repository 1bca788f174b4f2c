"""The text of elements that do not show their content as it is: formulas, form fields and pictures."""

from selectolax.lexbor import LexborNode

from apps.core.text import one_line
from apps.knowledge.formats import marks


def formula(node: LexborNode) -> str:
    """MathML on one line."""
    parts = [formula(child) for child in node.iter() if child.is_element_node]
    first, second, third = [*parts, "", "", ""][:3]
    match node.tag:
        case "annotation" | "annotation-xml" | "mphantom":
            return ""
        case "mfrac":
            return marks.fraction(first, second)
        case "msqrt":
            return marks.root("", "".join(parts))
        case "mroot":
            return marks.root(second, first)
        case "msup" | "mover":
            return marks.with_scripts(marks.term(first), "", second)
        case "msub" | "munder" | "msubsup" | "munderover":
            return marks.with_scripts(marks.term(first), second, third)
        case "mfenced":
            return f"({', '.join(parts)})"
        case "mtable" | "mtr":
            return ("; " if node.tag == "mtable" else ", ").join(parts)
    return "".join(parts) if parts else one_line(node.text())


def field_text(node: LexborNode) -> str:
    about = node.attributes
    if node.tag == "select":
        options = ((one_line(option.text()), "selected" in option.attributes) for option in node.css("option"))
        return f"[{' / '.join(f'{marks.check_box(True)} {text}' if chosen else text for text, chosen in options)}]"
    kind = (about.get("type") or "").lower()
    if kind in ("checkbox", "radio"):
        return marks.check_box("checked" in about)
    return "" if kind in ("hidden", "password") else about.get("value") or ""


def picture_text(node: LexborNode) -> str:
    """An empty description is how a page says that a picture is only decoration."""
    about = node.attributes
    description = about.get("alt") or about.get("aria-label") or about.get("title") or ""
    if node.tag == "svg":
        words = " ".join(one.text() for one in node.css("text") or node.css("title")) or description
        return marks.picture(words) if words.strip() else ""
    is_decoration = not description and ("alt" in about or about.get("width") in ("0", "1"))
    return "" if is_decoration else marks.picture(description)
