"""PDF files whose words stand at given places."""

FONTS = "/Resources<</Font<</F 3 0 R>>>>"


def at(x, y, text, size=11):
    return f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET "


def rows(*lines, xs=(72, 200, 330), top=700):
    return "".join(
        at(x, top - 15 * n, text) for n, line in enumerate(lines) for x, text in zip(xs, line, strict=False) if text
    )


def rule(x, y, to_x, to_y):
    return f"{x} {y} m {to_x} {to_y} l S "


def stream(content, head=""):
    return f"<<{head}/Length {len(content)}>>stream\n{content}\nendstream"


def form_object(content):
    return stream(content, f"/Type/XObject/Subtype/Form/BBox[0 0 595 842]{FONTS}")


def pdf_of(*pages, annotations=(), drawn="", page_entries=""):
    """`drawn` is object 4, which a page draws with "/X Do". Annotations are on every page."""
    places = " ".join(f"{5 + n} 0 R" for n in range(len(annotations)))
    fields = " ".join(f"{5 + n} 0 R" for n, one in enumerate(annotations) if "/Widget" in one)
    form = f"/AcroForm<</Fields[{fields}]>>" if fields else ""
    objects = [f"<</Type/Catalog/Pages 2 0 R{form}>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    objects += [drawn or "null", *(f"<</Type/Annot/F 4{one}>>" for one in annotations)]
    kids, resources = [], "/Resources<</Font<</F 3 0 R>>/XObject<</X 4 0 R>>>>"
    for content in pages:
        page = f"/Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]{resources}/Annots[{places}]{page_entries}"
        objects += [stream(content), f"<<{page}/Contents {len(objects) + 1} 0 R>>"]
        kids.append(f"{len(objects)} 0 R")
    objects[1] = f"<</Type/Pages/Kids[{' '.join(kids)}]/Count {len(pages)}>>"
    return assembled(objects)


def assembled(objects, trailer=""):
    body, table = "%PDF-1.4\n", ""
    for number, one in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{one}\nendobj\n"
    end = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>\nstartxref\n{len(body)}\n%%EOF"
    return f"{body}xref\n0 {len(objects) + 1}\n0000000000 65535 f \n{table}{end}".encode()
