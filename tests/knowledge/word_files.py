"""DOCX files from the XML that Word writes."""

import io
import zipfile

OOXML = "http://schemas.openxmlformats.org"
RELATION = f"{OOXML}/officeDocument/2006/relationships"
SPACES = {
    "w": f"{OOXML}/wordprocessingml/2006/main",
    "r": RELATION,
    "m": f"{OOXML}/officeDocument/2006/math",
    "a": f"{OOXML}/drawingml/2006/main",
    "c": f"{OOXML}/drawingml/2006/chart",
    "dgm": f"{OOXML}/drawingml/2006/diagram",
    "wp": f"{OOXML}/drawingml/2006/wordprocessingDrawing",
    "mc": f"{OOXML}/markup-compatibility/2006",
    "w14": "http://schemas.microsoft.com/office/word/2010/wordml",
    "wps": "http://schemas.microsoft.com/office/word/2010/wordprocessingShape",
    "v": "urn:schemas-microsoft-com:vml",
    "o": "urn:schemas-microsoft-com:office:office",
}
URL = "https://example.com/book"
ROOTS = {
    "header": "w:hdr",
    "footer": "w:ftr",
    "chart": "c:chartSpace",
    "diagramData": "dgm:dataModel",
    "aFChunk": "html",
}


def docx_of(body, **parts):
    """Each part is related to the document under its own name. The relation "link" leads to URL."""

    def relations(*rows):
        inside = "".join(f'<Relationship Id="{key}" Type="{RELATION}/{kind}" {to}/>' for key, kind, to in rows)
        return f'<Relationships xmlns="{OOXML}/package/2006/relationships">{inside}</Relationships>'

    spaces = " ".join(f'xmlns:{prefix}="{address}"' for prefix, address in SPACES.items())
    word = "application/vnd.openxmlformats-officedocument.wordprocessingml"
    types = '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    link = ("link", "hyperlink", f'Target="{URL}" TargetMode="External"')
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        for name, inside in (parts | {"document": f"<w:body>{body}</w:body>"}).items():
            root, kind = ROOTS.get(name, f"w:{name}"), name.replace("document", "document.main")
            own = [(one, one, f'Target="{one}.xml"') for one in parts if name == "document"]
            archive.writestr(f"word/{name}.xml", f"<{root} {spaces}>{inside}</{root}>")
            archive.writestr(f"word/_rels/{name}.xml.rels", relations(link, *own))
            types += f'<Override PartName="/word/{name}.xml" ContentType="{word}.{kind}+xml"/>'
        archive.writestr("[Content_Types].xml", f'<Types xmlns="{OOXML}/package/2006/content-types">{types}</Types>')
        archive.writestr("_rels/.rels", relations(("main", "officeDocument", 'Target="word/document.xml"')))
    return saved.getvalue()


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*inside):
    return f"<w:p>{''.join(one if one.startswith('<') else run(one) for one in inside)}</w:p>"


def cell(inside, style=""):
    return f"<w:tc><w:tcPr>{style}</w:tcPr>{inside if inside.startswith('<') else paragraph(inside)}</w:tc>"


def table(*rows):
    lines = ("".join(one if one.startswith(("<w:tc>", "<w:trPr>")) else cell(one) for one in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{line}</w:tr>' for line in lines)}</w:tbl>"


def field(code, shown="", data=""):
    begin, separate, end = (f'<w:r><w:fldChar w:fldCharType="{step}">' for step in ("begin", "separate", "end"))
    close = "</w:fldChar></w:r>"
    return f"{begin}{data}{close}<w:r><w:instrText>{code}</w:instrText></w:r>{separate}{close}{run(shown)}{end}{close}"


def math(kind, settings="", **parts):
    inside = "".join(f"<m:{name}>{formula(part)}</m:{name}>" for name, part in parts.items())
    return f"<m:{kind}><m:{kind}Pr>{settings}</m:{kind}Pr>{inside}</m:{kind}>"


def formula(*parts):
    return "".join(part if part.startswith("<") else f"<m:r><m:t>{part}</m:t></m:r>" for part in parts)


def equation(*parts):
    return paragraph(f"<m:oMath>{formula(*parts)}</m:oMath>")


def drawing(inside="", description=""):
    graphic = f"<a:graphic><a:graphicData>{inside}</a:graphicData></a:graphic>"
    about = f'<wp:docPr id="1" name="Picture 1" descr="{description}"/>'
    return f"<w:r><w:drawing><wp:inline>{about}{graphic}</wp:inline></w:drawing></w:r>"
