"""Valid files of the platforms' exports, transcripts, documents and archives."""

import csv
import gzip
import io
import json
import tempfile
import zipfile
from pathlib import Path

import lector_widgets as lw
from tests.malformed_input import mutation
from tests.reading import json_fixtures, moodle_fixtures
from tests.slides import document_builder

MOODLE_STORE = """eventname,userid,courseid,contextinstanceid,objectid,timecreated
\\mod_resource\\event\\course_module_viewed,11,3,5,1,1712572205
\\mod_book\\event\\chapter_viewed,11,3,9,31,1712572265
\\core\\event\\course_viewed,12,3,3,NULL,1712572325
"""
CANVAS_PAGE_VIEWS = """request_id,user_id,url,context_id,context_type,created_at
a1,10000000000011,https://lms.example/courses/7/files/5?wrap=1,7,Course,2024-04-08T10:30:05Z
a2,1~12,https://lms.example/courses/7/pages/week-1,7,Course,2024-04-08 10:31:05 -0600
a3,11,https://lms.example/api/v1/courses/7/quizzes/2,7,Course,2024-04-08 10:32:05 UTC
"""
MOODLE_GRADEBOOK = """First name,Last name,ID number,Email address,Quiz (Real),Course total (Real)
Ann,Lee,11,a@example.org,8.00,81.50
Bo,Kim,,b@example.org,-,35.00
"""
WEBVTT = """WEBVTT

NOTE a comment

1
00:00:01.000 --> 00:00:40.500 align:start
<v Ann>Um, a <i>function</i> calls itself.

01:10.000 --> 02:30.000
再帰 <00:01:12.000>needs a base case &amp; a step.
"""
SRT = "1\n00:00:01,000 --> 00:00:40,500\nA function.\n\n2\n00:01:10,000 --> 00:02:30,000\nA case.\n"
QUARTO = """---
title: Week 1
format: revealjs
---
## Recursion {.smaller}
::: {.notes}
A note
:::
```{python}
#| echo: false
f(1)
```
## Base case
- one $x^2$ {{< pagebreak >}}
"""
REVEAL_JS = """<div class="reveal"><div class="slides"><section><h1>Recursion</h1><ol start="2">
<li>One</li></ol><aside class="notes">A note</aside></section><section><section data-markdown>
<textarea data-template>## Base case</textarea></section></section></div></div>"""
WEB_PAGE = f"""<meta charset="utf-8"><h1>Recursion</h1><p>A <b>function</b> calls itself &#50;.</p>
<h2>Base case</h2><ol start="3"><li>One</li></ol><p>It ends the calls.</p>
{document_builder.create_html_table([["a", "1"], ["b", "2"]])}"""


def format_moodle_report(times):
    rows = [
        moodle_fixtures.make_chapter_view(times[0], 31),
        moodle_fixtures.make_file_view(times[1], 12, "Bo Kim"),
        moodle_fixtures.make_course_view(times[2]),
    ]
    csv.writer(text := io.StringIO()).writerows([moodle_fixtures.HEADER, *rows])
    return text.getvalue()


def format_json_lines(records):
    return "\n".join(map(json.dumps, records))


def write_document(suffix, write):
    with tempfile.TemporaryDirectory() as directory:
        return write(Path(directory, f"notes{suffix}")).read_bytes()


def write_docx(path):
    blocks = [
        document_builder.create_paragraph("Recursion", "1"),
        document_builder.create_paragraph("A function calls itself."),
        document_builder.create_paragraph("Base case", "Publisher"),
        document_builder.create_word_table([["a", "1"], ["b", "2"]]),
    ]
    return document_builder.write_docx(path, *blocks)


def write_epub(path):
    body = '<h1>Recursion</h1><p>A function calls itself.</p><ol start="2"><li>One</li></ol>'
    return document_builder.write_epub(path, {"one": body, "two": "<p>It ends.</p>"})


def create_zip_bytes():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("ログ/log.csv", MOODLE_REPORT)
        archive.writestr("store.csv.gz", gzip.compress(MOODLE_STORE.encode(), mtime=0))
    return buffer.getvalue()


def measure_log(path):
    logs = lw.read_logs(path, year=2024)
    logs = logs.with_timed_pages({material: [0, 30] for material in logs.materials.index})
    return logs.activity(), logs.weeks, logs.has_pages and logs.reading_time()


MOODLE_REPORT = format_moodle_report(["28/04/24, 10:32", "18/04/24, 10:31", "8/04/24, 10:30"])
YEARLESS_REPORT = format_moodle_report(["2 January, 10:32", "18 December, 10:31", "8 Dec, 10:30"])
_VIDEO = json_fixtures.create_activity("https://lms.example/v", "video", "Video")
_SEEK = {f"{json_fixtures.VIDEO}/extensions/time-{end}": 20 * len(end) for end in ("from", "to")}
STATEMENTS = [
    json_fixtures.create_statement(0, id="a"),
    json_fixtures.create_statement(
        5, f"{json_fixtures.VIDEO}/verbs/seeked", _VIDEO, result={"extensions": _SEEK}
    ),
    json_fixtures.create_bookroll_statement(
        "s2", "2024-04-08T10:00:00+09:00", operation_name="NEXT", contents_id="c", page_no=1
    ),
]
_PAGE = {"id": "urn:b/pages/2", "type": "Page", "isPartOf": {"id": "urn:b", "type": "Document"}}
CALIPER_EVENTS = [
    json_fixtures.create_caliper_event(0, "ViewEvent", "Viewed", _PAGE),
    json_fixtures.create_caliper_event(
        9,
        "MediaEvent",
        "Paused",
        {"id": "urn:v", "type": "VideoObject"},
        target={"id": "urn:v?t", "type": "MediaLocation", "currentTime": "PT1M21S"},
    ),
]
_PAGE_TURN = {"name": "textbook.pdf.page.loaded", "chapter": "/a.pdf", "old": 1, "new": 2}
EDX_RECORDS = [
    json_fixtures.create_edx_record(0, "book", json.dumps(_PAGE_TURN)),
    json_fixtures.create_edx_record(9, "play_video", {"id": "v", "currentTime": 3}),
    json_fixtures.create_edx_record(20, "seek_video", {"id": "v", "old_time": 14, "new_time": 70}),
]

_BYTES = (mutation.mutate_bytes,)
_JSON = (mutation.mutate_bytes, mutation.mutate_json)
_JSON_LINES = (mutation.mutate_bytes, mutation.mutate_json_lines)
_ZIP = (mutation.mutate_bytes, *[mutation.mutate_zip_member] * 4)

# By name: the suffix, a function that returns a valid file, and the mutators.
LOG_FILES = {
    "Moodle report": (".csv", MOODLE_REPORT.encode, _BYTES),
    "Moodle report without years": (".csv", YEARLESS_REPORT.encode, _BYTES),
    "Moodle log store": (".csv", MOODLE_STORE.encode, _BYTES),
    "Canvas page views": (".csv", CANVAS_PAGE_VIEWS.encode, _BYTES),
    "xAPI lines": (".jsonl", format_json_lines(STATEMENTS).encode, _JSON_LINES),
    "xAPI envelope": (".json", json.dumps({"statements": STATEMENTS}, indent=1).encode, _JSON),
    "Caliper": (".json", json.dumps({"data": CALIPER_EVENTS}).encode, _JSON),
    "Open edX": (".log", format_json_lines(EDX_RECORDS).encode, _JSON_LINES),
    "gzip": (
        ".log.gz",
        lambda: gzip.compress(format_json_lines(EDX_RECORDS).encode(), mtime=0),
        _BYTES,
    ),
    "zip": (".zip", create_zip_bytes, (*_BYTES, mutation.mutate_zip_member)),
}
MATERIAL_FILES = {
    "WebVTT": (".vtt", WEBVTT.encode, _BYTES),
    "SRT": (".srt", SRT.encode, _BYTES),
    "Quarto": (".qmd", QUARTO.encode, _BYTES),
    "reveal.js": (".html", REVEAL_JS.encode, _BYTES),
    "web page": (".html", WEB_PAGE.encode, _BYTES),
    "DOCX": (".docx", lambda: write_document(".docx", write_docx), _ZIP),
    "EPUB": (".epub", lambda: write_document(".epub", write_epub), _ZIP),
}
