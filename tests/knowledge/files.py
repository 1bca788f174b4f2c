"""Small documents, made on the spot."""

import io
import zipfile

import docx
from docx.oxml import OxmlElement

from tests.knowledge.pdf_files import assembled


def pdf(*pages, trailer=""):
    """Each page is a list of (size, text) lines, or None for one that holds only a drawing."""
    objects = ["<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    for lines in pages:
        shown = "".join(f"/F1 {size} Tf 0 -{size * 1.3} Td ({text}) Tj " for size, text in lines or ())
        stream = f"BT 50 780 Td {shown}ET" if lines else "0 0 99 99 re f"
        objects.append(f"<</Length {len(stream)}>>stream\n{stream}\nendstream")
        page = "/Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F1 3 0 R>>>>"
        objects.append(f"<<{page}/Contents {len(objects)} 0 R>>")
    kids = " ".join(f"{number} 0 R" for number in range(5, len(objects) + 1, 2))
    objects[1] = f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"
    return assembled(objects, trailer)


def locked_pdf():
    secret = f"<{'ab' * 32}>"
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O{secret}/U{secret}>>/ID[<{'cd' * 16}><{'cd' * 16}>]"
    return pdf([(10, "hidden")], trailer=lock)


def word():
    document, saved = docx.Document(), io.BytesIO()
    document.add_heading("Уход", 1)
    paragraph = document.add_paragraph("Кормите ")
    inserted = OxmlElement("w:ins")
    inserted.append(paragraph.add_run("дважды")._r)
    paragraph._p.append(inserted)
    heading = document.add_heading("Цены", 2)
    heading.runs[0]._r.insert(0, OxmlElement("w:lastRenderedPageBreak"))
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("Стрижка", "900"), strict=True):
        cell.text = text
    document.save(saved)
    return saved.getvalue()


def word_table(rows):
    document, saved = docx.Document(), io.BytesIO()
    for row, texts in zip(document.add_table(len(rows), 2).rows, rows, strict=True):
        row.cells[0].text, row.cells[1].text = texts
    document.sections[0].footer.paragraphs[0].text = "Call 555-0100"
    document.save(saved)
    return saved.getvalue()


def zipped(name, content):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return saved.getvalue()
