"""Precomputing a widget's responses, and storing them in an HTML report."""

import base64
import hashlib
import io
import json
import os
import re
import warnings
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from html import escape
from pathlib import Path
from typing import Protocol

from PIL import Image

from lector_widgets.errors import InputError, InputWarning
from lector_widgets.file_io import write_user_file
from lector_widgets.progress import create_progress_bar
from lector_widgets.slides import Slides
from lector_widgets.students.pseudonyms import validate_name_students
from lector_widgets.widgets import STATIC_DIRECTORY
from lector_widgets.widgets.html_export import ExportedView, Request, Response, list_slide_requests
from lector_widgets.widgets.html_export.privacy import PrivacyFilter
from lector_widgets.widgets.html_export.verification import ReportVerifier

_SIGNATURE = '<!doctype html>\n<html lang="en" data-lector-report="'
_FORMAT_VERSION = 1
_NAMED_NOTICE = "It identifies students. Share it only with people who may see their records."
_PSEUDONYM_NOTICE = "Students are numbered at random, and no known id, name or memo is in its text."
_IMAGE_NOTICE = "Images on slides that also have text were not checked."
_IMAGE_REQUESTS = ("thumbnail", "picture")
_IMAGE_WIDTH, _IMAGE_QUALITY = 1280, 70
_REDUCED_WIDTH, _REDUCED_QUALITY = 960, 55
_MAX_FULL_QUALITY_SLIDES = 200


def validate_report_path(path: str | os.PathLike[str]) -> Path:
    """Return `path` expanded, if it is a new or empty HTML file, or an existing report."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path}: a report is an HTML file. Use a name that ends in .html.")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the directory {path.parent} does not exist. Create it first.")
    if path.exists() and not _can_overwrite(path):
        raise InputError(f"{path}: this is not a Lector report. Move it, or choose another name.")
    return path


def write_document(path: Path, title: str, notice: str, parts: list[str]) -> None:
    """Write a document whose policy blocks external resources. The last part is the index."""
    script = (STATIC_DIRECTORY / "report.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}' blob:; style-src 'unsafe-inline'; "
        "img-src blob: data:; base-uri 'none'; form-action 'none'"
    )
    head = f"""{_SIGNATURE}{_FORMAT_VERSION}">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title>
<link rel="icon" href="data:,">
<style>{(STATIC_DIRECTORY / "report.css").read_text(encoding="utf-8")}</style>
<header><h1>{escape(title)}</h1><p>{escape(notice)}</p></header>
<main><p role="status">Opening… If this line stays, save the file and open it in a web browser,
since a preview does not run it.</p></main>
"""
    with (
        write_user_file(validate_report_path(path)) as temporary_path,
        temporary_path.open("w", encoding="utf-8", errors="replace", newline="\n") as file,
    ):
        file.write(head)
        file.writelines(f'<script type="text/plain">{part}</script>\n' for part in parts)
        file.write(f'<script type="module">{script}</script>\n</html>\n')


def _can_overwrite(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SIGNATURE)) in (b"", _SIGNATURE.encode())


class Exportable(Protocol):
    """A widget's display names by id, and the methods that the exporter calls, in this order."""

    @property
    def _student_names(self) -> dict[str, str]: ...

    def get_student_ids(self) -> list[str]: ...

    def export_state(self, privacy: PrivacyFilter) -> ExportedView: ...


CoursePrivacyHook = Callable[[PrivacyFilter, ExitStack], Exportable]
"""Adds a course's identifiers to the filter, and returns the widget to export without its withheld
decks. If that is a copy, the stack closes it."""


def export_report(
    widget: Exportable,
    path: str | os.PathLike[str],
    name_students: bool,
    title: str | None,
    apply_course_privacy: CoursePrivacyHook | None,
) -> Path:
    """Write `widget` to the HTML file `path`, without modifying the widget."""
    validate_name_students(name_students)
    path, privacy = validate_report_path(path), PrivacyFilter(name_students=name_students)
    with ExitStack() as stack:
        stack.callback(privacy.warn_omissions)  # also on failure, which an omission may explain
        if apply_course_privacy and not name_students:
            widget = apply_course_privacy(privacy, stack)
        privacy.assign_pseudonyms(set(widget.get_student_ids()))
        privacy.add_identifiers((), widget._student_names.values())
        main_view = widget.export_state(privacy)
        name_trait = {"_student_names": widget._student_names if name_students else {}}
        views = {
            name: view._replace(traits=view.traits | name_trait)
            for name, view in {**main_view.tabs, "main": main_view}.items()
        }
        code = [text for view in views.values() for text in view.code.values()]
        slide_count = max(len(view.slides or ()) for view in views.values())
        verifier = ReportVerifier(privacy, code)
        store, images = PartStore(verifier.redact_json), SlideImageCache(slide_count, privacy)
        store.add_record({name: _store_view(view, store, images) for name, view in views.items()})
    default_title = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", main_view.class_name).capitalize()
    title = privacy.redactor.redact_text(title or default_title)
    notices = ["A Lector report."]
    if privacy.pseudonyms.names and name_students:
        notices.append(_NAMED_NOTICE)
    elif privacy.pseudonyms.names:
        notices += [_PSEUDONYM_NOTICE, _IMAGE_NOTICE] if slide_count else [_PSEUDONYM_NOTICE]
    verifier.verify_report([title], store.parts)
    write_document(path, title, " ".join(notices), store.parts)
    return path


class PartStore:
    """The deduplicated, compressed parts of a report, which the browser decodes on first use.

    They are in base64, so that no content can close an HTML tag.
    """

    def __init__(self, redact_json: Callable[[str], str]) -> None:
        self._redact_json = redact_json
        self.parts: list[str] = []
        self._indexes: dict[bytes, int] = {}

    def add_bytes(self, data: bytes) -> int:
        """Store `data`, and return its index in `parts`."""
        compressed = zlib.compress(data)
        if compressed not in self._indexes:
            self._indexes[compressed] = len(self.parts)
            self.parts.append(base64.b64encode(compressed).decode())
        return self._indexes[compressed]

    def add_record(self, record: Response) -> int:
        """Store a response or a widget's traits, with each binary field as a separate part."""
        binary = {
            key: self.add_bytes(data) for key, data in record.items() if isinstance(data, bytes)
        }
        fields = {key: value for key, value in record.items() if key not in binary}
        text = json.dumps(
            {"fields": fields, "binary": binary}, separators=(",", ":"), allow_nan=False
        )
        return self.add_bytes(self._redact_json(text).encode())


class SlideImageCache:
    """One image of each slide, shared by all views of a report and used at every size.

    JPEG images are converted to WebP, which is about a fifth of the size.
    """

    def __init__(self, slide_count: int, privacy: PrivacyFilter) -> None:
        self._privacy = privacy
        self._width, self._quality = _IMAGE_WIDTH, _IMAGE_QUALITY
        if slide_count > _MAX_FULL_QUALITY_SLIDES:
            self._width, self._quality = _REDUCED_WIDTH, _REDUCED_QUALITY
        self._images: dict[tuple[int, int], Response] = {}

    def get_image(self, slides: Slides, material: str, page: int) -> Response:
        """Return a slide's final image, waiting for LibreOffice if necessary."""
        deck = slides.decks[material]
        if (key := (id(deck), page)) not in self._images:
            image = slides.picture(material, page, self._width)
            data, mime = image.data, image.mime
            if not self._privacy.is_image_allowed(deck, page):
                data, mime = _draw_placeholder(image.aspect), "image/svg+xml"
            elif mime == "image/jpeg":
                buffer = io.BytesIO()
                Image.open(io.BytesIO(data)).save(buffer, "WEBP", quality=self._quality, method=2)
                data, mime = buffer.getvalue(), "image/webp"
            self._images[key] = {
                "image": data,
                "mime": mime,
                "aspect": image.aspect,
                "final": image.final,
            }
        return self._images[key]


def _store_view(view: ExportedView, store: PartStore, images: SlideImageCache) -> Response:
    """Store a view's code, traits and responses, and return their indexes in `store`."""
    slides = view.slides or Slides({})
    requests = [
        request for name in _IMAGE_REQUESTS for request in list_slide_requests(name, slides)
    ]
    requests += view.requests
    entries, errors = [], []
    with create_progress_bar(len(requests), f"Saving {view.class_name}", "part") as progress_bar:
        for request in requests:
            try:
                index = store.add_record(_compute_response(request, view, images))
            except Exception as error:  # one failed request must not abort the others
                # The message may contain a student id or a path, so it is not stored.
                index = None
                errors.append(error)
            entries.append([request, index])
            progress_bar.update()
    if errors:
        message = f"Part of the {view.class_name} is left out of the report. {errors[0]}"
        warnings.warn(message, InputWarning, stacklevel=4)
    return {
        "state": store.add_record(view.traits | view.code | {"_is_report": True}),
        "answers": entries,
    }


def _compute_response(request: Request, view: ExportedView, images: SlideImageCache) -> Response:
    name, *arguments = request
    if view.slides is None or name not in (*_IMAGE_REQUESTS, "slide"):
        return view.respond(request)
    # The image is rendered first, so that the word boxes of "slide" are those of the final image.
    image = images.get_image(view.slides, *arguments)
    return {**view.respond(request), **image} if name == "slide" else image


def _draw_placeholder(aspect: float) -> bytes:
    width, height = _IMAGE_WIDTH, round(_IMAGE_WIDTH / aspect)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}"><rect width="100%" height="100%" fill="#eeeeee"/>'
        '<text x="50%" y="50%" text-anchor="middle" font-family="sans-serif" font-size="36" '
        'fill="#424242">This picture is left out: it could not be checked for ids.</text></svg>'
    ).encode()
