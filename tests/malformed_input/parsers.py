"""Each parser, with a valid file for it and the mutations that apply to its format."""

import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from PIL import Image
from pptx.util import Pt

import lector_widgets as lw
from lector_widgets.slides.rendering import render_slide
from tests.malformed_input import export_files, mutation
from tests.slides.powerpoint_builder import (
    TITLE_AND_CONTENT,
    add_slide,
    add_text,
    create_presentation,
)
from tests.tables.readers import LOG, READERS, TEXT, create_frame

TESTS = Path(__file__).parents[1]
MARKDOWN = """---
marp: true
headingDivider: 2
---
<!-- _header: Week 1 -->
# 再帰 **base case**
1. A `call` and $x^2 + \\frac{1}{2}$
   - [a link](a.html) ![w:100](a.png)

---
| a | b |
|---|---|
| 1 | 2 |

<ol start="3"><li>Three<br><span style="color: red; font-size: 20px">red</span></li></ol>

```python
f(1)
```
"""
CELLS = [
    {"cell_type": kind, "metadata": {"slideshow": {"slide_type": "slide"}}, "source": [source]}
    for kind, source in [("markdown", "# Title\n- one $x_1$"), ("code", "f(1)")]
]
SELECTORS = [
    {"type": "TextQuoteSelector", "exact": "thin", "prefix": "A ", "suffix": " membrane"},
    {"type": "TextPositionSelector", "start": 2, "end": 6},
    {"type": "PageSelector", "index": 0},
]
ANNOTATION = {"user": "acct:a@hypothes.is", "uri": "細胞", "target": [{"selector": SELECTORS}]}
HTML = "<title>T</title><p>A &amp; <ruby>細<rt>さい</ruby></p><pre>\n1</pre><table><tr><td>&#50;"


class Parser(NamedTuple):
    suffix: str
    create_valid_bytes: Callable[[], bytes]
    read: Callable
    mutators: tuple = (mutation.mutate_bytes,)


def write_to_bytes(write, **options):
    write(buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def create_pptx_bytes():
    deck = create_presentation()
    slide = add_slide(deck, TITLE_AND_CONTENT)
    slide.shapes.title.text, slide.placeholders[1].text = "再帰", "One\nTwo"
    bounds = [Pt(100)] * 4
    add_text(slide.shapes.add_group_shape(), "A box").rotation = 30
    table = slide.shapes.add_table(2, 2, *bounds).table
    table.cell(0, 0).merge(table.cell(0, 1))
    table.cell(0, 0).text = "A cell"
    slide.shapes.add_shape(5, *bounds).fill.gradient()
    slide.shapes.add_connector(1, *bounds)
    image = io.BytesIO(write_to_bytes(Image.new("RGB", (8, 8)).save, format="PNG"))
    slide.shapes.add_picture(image, *bounds).crop_left = 0.2
    return write_to_bytes(deck.save)


def read_and_render(path):
    for deck in lw.read_slides(path, cache=False).decks.values():
        render_slide(deck, 1, 320)


def create_table_parser(reader):
    text = create_frame(reader).to_csv(index=False, header=bool(reader.header))
    return Parser(".csv", text.encode, reader.read)


def create_model_parser(class_name, fixture):
    mutators = (mutation.mutate_bytes, *[mutation.mutate_safetensors] * 3)
    create_valid_bytes = (TESTS / f"{fixture}.safetensors").read_bytes
    return Parser(
        ".safetensors",
        create_valid_bytes,
        lambda path: getattr(lw, class_name).load(path),
        mutators,
    )


_JSON_MUTATORS, _ZIP_MUTATORS = (
    (mutation.mutate_bytes, mutation.mutate_json),
    (mutation.mutate_bytes, *[mutation.mutate_zipped_xml] * 5),
)
_JSON_LINES_MUTATORS = (mutation.mutate_bytes, mutation.mutate_json_lines)
DATES = [
    "18/04/2024 1:02:03 PM",
    "令和6年4月18日 午後1時2分",
    "2024-04-18T10:00:00.5+09:00",
    "45400.5",
    "18 Apr 2024 10:00 JST",
    "1713434400000",
]
PARSERS = {
    **{name: create_table_parser(reader) for name, reader in READERS.items()},
    **{
        name: Parser(suffix, create_valid_bytes, read, mutators)
        for files, read in (
            (export_files.LOG_FILES, export_files.measure_log),
            (export_files.MATERIAL_FILES, read_and_render),
        )
        for name, (suffix, create_valid_bytes, mutators) in files.items()
    },
    "Moodle gradebook": Parser(".csv", export_files.MOODLE_GRADEBOOK.encode, lw.read_grades),
    "dates": Parser(
        ".csv",
        create_frame(LOG)[:4].assign(eventtime=DATES[:4]).to_csv(index=False).encode,
        LOG.read,
    ),
    "workbook": Parser(
        ".xlsx", lambda: write_to_bytes(create_frame(LOG).to_excel), LOG.read, _ZIP_MUTATORS
    ),
    "JSON Lines": Parser(
        ".jsonl",
        create_frame(LOG).astype(str).to_json(orient="records", lines=True).encode,
        LOG.read,
        _JSON_LINES_MUTATORS,
    ),
    "Markdown": Parser(".md", MARKDOWN.encode, read_and_render),
    "notebook": Parser(
        ".ipynb", json.dumps({"cells": CELLS}).encode, read_and_render, _JSON_MUTATORS
    ),
    "PPTX": Parser(".pptx", create_pptx_bytes, read_and_render, _ZIP_MUTATORS),
    "HTML": Parser(
        ".html", HTML.encode, lambda path: lw.read_highlights({"rows": [ANNOTATION]}, path)
    ),
    "annotations": Parser(
        ".json",
        json.dumps([ANNOTATION]).encode,
        lambda path: lw.read_highlights(path, TEXT),
        _JSON_MUTATORS,
    ),
    "review": Parser(
        ".jsonl",
        (TESTS / "review/format-1.jsonl").read_bytes,
        lambda path: lw.read_review(path).table,
        _JSON_LINES_MUTATORS,
    ),
    "TrueLearn": create_model_parser("TrueLearn", "learners/fixtures/truelearn-format-1"),
    "EngagementModel": create_model_parser("EngagementModel", "learners/engagement-format-1"),
    "BetaVAE": create_model_parser("BetaVAE", "latent/format-1"),
}
