"""A file over a size limit raises `InputError`, in a process with memory and CPU time limits."""

import gzip
import json
import os
import re
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import pypdfium2
import pytest
import xlsxwriter
from PIL import Image

from tests.malformed_input import export_files
from tests.slides import document_builder, pdf_builder
from tests.slides.powerpoint_builder import (
    add_slide,
    add_text,
    create_presentation,
    rewrite_parts,
    save_deck,
)
from tests.tables import workbook_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux resource limits")


def make_text_writer(content):
    return lambda path: path.write_text(content)


def write_sparse_file(path):
    with path.open("wb") as file:
        file.truncate(3 * 2**30)


def write_long_pdf(path):
    document = pypdfium2.PdfDocument.new()
    for _ in range(5_001):
        document.new_page(800, 600)
    document.save(path)


def make_pdf_writer(words):
    return lambda path: pdf_builder.write_pdf(
        path, [pdf_builder.create_lines(*words, size=1, pitch=1)]
    )


def write_large_images(path):
    path.mkdir()
    for page in (1, 2):
        Image.new("1", (8_000, 6_000)).save(path / f"slide{page}.png")


def make_pptx_writer(words="A cell", extra=b""):
    def write(path):
        add_text(add_slide(deck := create_presentation()), words)
        rewrite_parts(save_deck(deck, path), lambda parts: parts.update({"ppt/extra.xml": extra}))

    return write


def make_workbook_writer(cell="B2", value=1):
    def write(path):
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            sheet.write_row("A1", ["student", "score"])
            sheet.write_row("A2", ["s1", 1])
            sheet.write(cell, value, book.add_format({"bg_color": "yellow"}))

    return write


GRADES = {(0, 0): "student", (0, 1): "score", (1, 0): "s1", (1, 1): "90"}


def make_sparse_writer(suffix, last_cell, sheet_count=1):
    sheets = [GRADES | {last_cell: "x"}, *[{(0, 0): "x", last_cell: "x"}] * (sheet_count - 1)]
    return lambda path: workbook_files.WRITERS[suffix](path, *sheets)


def write_xlsx_with_wrong_dimension(path):
    make_sparse_writer("xlsx", (1_000_000, 16_000))(path)
    workbook_files.edit_first_sheet(path, lambda xml: re.sub(r'ref="A1:\w+"', 'ref="A1:B2"', xml))


def write_xlsx_with_repeated_text(path):
    workbook_files.write_xlsx(path, {(0, 0): "x" * 30_000})
    rows = ("<row>" + '<c t="s"><v>0</v></c>' * 100 + "</row>") * 1_000
    workbook_files.edit_first_sheet(path, lambda xml: xml.replace("</row>", f"</row>{rows}"))


def make_repeating_ods_writer(text, row_count, column_count):
    cell = workbook_files.format_ods_cell(text, column_count)
    rows = workbook_files.format_ods_rows(GRADES) + workbook_files.format_ods_row(cell, row_count)
    return lambda path: workbook_files.write_ods_rows(path, rows)


def make_zip_bomb_writer(write, name):
    """Add a part whose declared size is 3 GB, since real content would take long to write."""

    def write_zip_bomb(path):
        write(path)
        with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, b" ")
        data = bytearray(path.read_bytes())
        struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, 3 * 2**30)
        path.write_bytes(data)

    return write_zip_bomb


def make_gzip_bomb_writer(head):
    """Repeat one gzip member, which unpacks to 10 MB, to 3 GB."""
    return lambda path: path.write_bytes(
        gzip.compress(head.encode()) + gzip.compress(b" " * 10**7) * 300
    )


def write_log_archive(path, member_count=1):
    empty_members = {f"{index}.txt": "" for index in range(1, member_count)}
    document_builder.write_zip(path, {"log.csv": export_files.MOODLE_REPORT} | empty_members)


def write_docx_with_entities(path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    prolog = f'<!DOCTYPE d [<!ENTITY e0 "word ">{entities}]>'
    document_builder.write_docx(path, document_builder.create_paragraph("&e10;"), prolog=prolog)


STATEMENT_LINES = export_files.format_json_lines(export_files.STATEMENTS) + "\n"
CASES = {
    "log-bomb.csv.gz": (make_gzip_bomb_writer(export_files.MOODLE_REPORT), "limit on unpacked"),
    "log-bomb.jsonl.gz": (make_gzip_bomb_writer(STATEMENT_LINES), "limit on unpacked"),
    "log-bomb.zip": (make_zip_bomb_writer(write_log_archive, "a.csv"), "limit on unpacked"),
    "log-members.zip": (lambda path: write_log_archive(path, 20_001), "may have 20,000 members"),
    "log-quotes.csv": (
        make_text_writer(export_files.MOODLE_REPORT + 'a"\n' * 50_000),
        "stray quotation mark: 50,000",
    ),
    "log-nested.jsonl": (
        make_text_writer(STATEMENT_LINES + '{"actor": ' + "[" * 10**6),
        "left out",
    ),
    "log-errors.json": (
        make_text_writer("[" + STATEMENT_LINES.replace("\n", ',{"a"},') * 400),
        "more than 1,000 syntax errors",
    ),
    "deck-long.vtt": (make_text_writer(export_files.WEBVTT + "word " * 500_000), "2,000,000"),
    "deck-tags.html": (make_text_writer("<p>a" * 1_000_001), "1,000,000"),
    "deck-bomb.docx": (
        make_zip_bomb_writer(export_files.write_docx, "word/footnotes.xml"),
        "the limit is 128 MB",
    ),
    "deck-bomb.epub": (
        make_zip_bomb_writer(
            lambda path: document_builder.write_epub(path, {"one": None}), "OPS/text/one a.xhtml"
        ),
        "the limit is 128 MB",
    ),
    "deck-entities.docx": (write_docx_with_entities, "is damaged"),
    "pages.pdf": (write_long_pdf, "5,001 pages, and a deck may have 5,000"),
    "pages.md": (make_text_writer("# A\n\n---\n\n" * 6_000), "a deck may have 5,000"),
    "pages.csv": (
        make_text_writer("material,page,body\n" + "".join(f"a,{n},b\n" for n in range(1, 5_002))),
        "a deck may have 5,000",
    ),
    "dense.pdf": (make_pdf_writer(["word " * 100] * 120), "a page may have 50,000"),
    "dense.pptx": (make_pptx_writer("word " * 11_000), "a page may have 50,000"),
    "dense.csv": (
        make_text_writer("material,page,body\na,1," + "word " * 11_000),
        "a page may have 50,000",
    ),
    "long.md": (make_text_writer("word " * 500_000), "a deck may have 2,000,000"),
    "comments.md": (make_text_writer("<!--\n" * 300_000), "leaves <!-- open 300,000 times"),
    "formulas.md": (make_text_writer("$$a\n" * 300_000), "leaves $$ open 300,000 times"),
    "tags.html": (make_text_writer("<a " * 100_000), None),
    "long.html": (make_text_writer("<p>" + "word " * 500_000), "a section may have 2,000,000"),
    **{f"huge.{kind}": (write_sparse_file, "larger than 200 MB") for kind in ("html", "json")},
    "pixels": (write_large_images, "over 40,000,000 pixels"),
    "wide.pdf": (make_pdf_writer(["A cell"]), "from 1 to 40,000,000"),
    "zip-bomb.pptx": (
        make_zip_bomb_writer(make_pptx_writer(), "ppt/more.xml"),
        "the limit is 256 MB",
    ),
    "tags.pptx": (
        lambda path: make_pptx_writer(extra=b"<a/>" * 10**7)(path),
        "the limit is 10,000,000",
    ),
    "zip-bomb.xlsx": (
        make_zip_bomb_writer(make_workbook_writer(), "xl/more.xml"),
        "a workbook may have 1,024 MB",
    ),
    "stray.xlsx": (make_workbook_writer("XFD1048576"), "reaches column XFD and row 1,048,576"),
    "coloured.xlsx": (make_workbook_writer("XFD1048576", None), None),
    **{
        f"{name}.{suffix}": (make_sparse_writer(suffix, *arguments), message)
        for suffix in workbook_files.WRITERS
        for name, arguments, message in [
            ("within-limit", [(65_000, 29)], None),
            ("sparse", [(65_535, 255)], "reaches column IV and row 65,536"),
            ("sheets", [(65_000, 29), 60], "may span 2,001,230 cells in all"),
        ]
    },
    "under-50-million.xlsx": (
        make_workbook_writer("AU1048576"),
        "reaches column AU and row 1,048,576",
    ),
    "wrong-dimension.xlsx": (write_xlsx_with_wrong_dimension, "row 1,000,001"),
    "ods-content.xlsx": (make_sparse_writer("ods", (1_000_000, 48)), "row 1,000,001"),
    "repeated-text.xlsx": (write_xlsx_with_repeated_text, "MB of text"),
    "repeated-text.ods": (make_repeating_ods_writer("x" * 30_000, 1_000, 100), "MB of text"),
    "repeated-value.ods": (make_repeating_ods_writer("x", 1_000_000, 49), "row 1,000,002"),
    "repeated-blank.ods": (make_repeating_ods_writer(None, 1_048_574, 16_384), None),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    directory = tmp_path_factory.mktemp("limits")
    (directory / "marks.csv").write_text("student,start,end\ns1,0,1\n")
    for name, (write, _) in CASES.items():
        write(directory / name)
    child = subprocess.run(
        [sys.executable, Path(__file__).with_name("memory_limit.py"), *CASES],
        cwd=directory,
        # Each thread's stack counts toward the memory limit.
        env=os.environ
        | {"LECTOR_LIBREOFFICE": "", "POLARS_MAX_THREADS": "2", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    return dict(map(json.loads, child.stdout.splitlines())), f"{child.returncode}: {child.stderr}"


@pytest.mark.parametrize("name", CASES)
def test_error_states_limit_when_file_exceeds_it(outcomes, name):
    messages, exit_details = outcomes
    assert name in messages, exit_details
    assert messages[name] == "read" if CASES[name][1] is None else CASES[name][1] in messages[name]
