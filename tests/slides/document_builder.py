"""Writers of minimal DOCX, EPUB and HTML files."""

import zipfile

from lector_widgets.slides import read_slides

NAMESPACES = (
    'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" '
    'xmlns:m="http://schemas.openxmlformats.org/officeDocument/2006/math"'
)
CONTAINER_NAMESPACE = "urn:oasis:names:tc:opendocument:xmlns:container"
# Japanese Word numbers its style ids, and keeps the English names.
STYLES = """
<w:style w:type="paragraph" w:styleId="1"><w:name w:val="heading 1"/></w:style>
<w:style w:type="paragraph" w:styleId="11"><w:name w:val="toc 1"/></w:style>
<w:style w:type="paragraph" w:styleId="Level2"><w:name w:val="Level 2"/>
  <w:pPr><w:outlineLvl w:val="1"/></w:pPr></w:style>
<w:style w:type="paragraph" w:styleId="Publisher"><w:name w:val="B head"/>
  <w:basedOn w:val="Level2"/></w:style>
<w:style w:type="paragraph" w:styleId="Answer"><w:name w:val="Answer"/>
  <w:rPr><w:vanish/></w:rPr></w:style>
"""


def read_texts(path, **options):
    """Return the (title, body) of each page."""
    return [(row.title, row.body) for row in read_slides(path, **options).table.itertuples()]


def write_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def write_zip(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def create_run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def create_paragraph(content, style=None):
    properties = f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>' if style else ""
    return f"<w:p>{properties}{content if content.startswith('<') else create_run(content)}</w:p>"


def create_word_table(rows):
    cells = ("".join(f"<w:tc>{create_paragraph(cell)}</w:tc>" for cell in row) for row in rows)
    return "<w:tbl>" + "".join(f"<w:tr>{row}</w:tr>" for row in cells) + "</w:tbl>"


def create_html_table(rows):
    cells = ("".join(f"<td>{cell}</td>" for cell in row) for row in rows)
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in cells) + "</table>"


def write_docx(path, *blocks, prolog="", members=None):
    document = f"{prolog}<w:document {NAMESPACES}><w:body>{''.join(blocks)}</w:body></w:document>"
    styles = f"<w:styles {NAMESPACES}>{STYLES}</w:styles>"
    return write_zip(
        path, {"word/document.xml": document, "word/styles.xml": styles, **(members or {})}
    )


def write_epub(path, chapters, spine=None, members=None):
    """Write `chapters`, a body by id. The id `nav` is the navigation document."""
    items = "".join(
        f'<item id="{name}" href="text/{name}%20a.xhtml" media-type="application/xhtml+xml"'
        f' properties="{"nav" if name == "nav" else ""}"/>'
        for name in chapters
    )
    spine = spine or "".join(f'<itemref idref="{name}"/>' for name in chapters)
    files = {
        "META-INF/container.xml": f'<container xmlns="{CONTAINER_NAMESPACE}">'
        '<rootfiles><rootfile full-path="OPS/book.opf"/></rootfiles></container>',
        "OPS/book.opf": '<package xmlns="http://www.idpf.org/2007/opf">'
        f"<manifest>{items}</manifest><spine>{spine}</spine></package>",
    }
    for name, body in chapters.items():
        if body is not None:
            files[f"OPS/text/{name} a.xhtml"] = (
                '<?xml version="1.0" encoding="UTF-8"?><html xmlns="http://www.w3.org/1999/xhtml">'
                f'<head><title/><script src="a.js"/></head><body>{body}</body></html>'
            )
    return write_zip(path, files | (members or {}))


def write_document(path, sections):
    """Write (heading, paragraphs) pairs in the format of the suffix of `path`."""
    if path.suffix == ".docx":
        blocks = [
            create_paragraph(heading, "1") + "".join(map(create_paragraph, paragraphs))
            for heading, paragraphs in sections
        ]
        return write_docx(path, *blocks)
    if path.suffix.lower() in (".qmd", ".rmd"):
        return write_text(path, "\n\n".join("\n\n".join([f"# {h}", *ps]) for h, ps in sections))
    html = "".join(f"<h1>{h}</h1>" + "".join(f"<p>{p}</p>" for p in ps) for h, ps in sections)
    return write_epub(path, {"one": html}) if path.suffix == ".epub" else write_text(path, html)
