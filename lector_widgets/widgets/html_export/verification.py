"""The redaction of every string that a report stores, and the final check of its content."""

import base64
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from lector_widgets.errors import InputError
from lector_widgets.students.identifiers import normalize_text
from lector_widgets.widgets.html_export.deck_text import extract_svg_text
from lector_widgets.widgets.html_export.privacy import PrivacyFilter

_JSON_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"')
_STUDENT_FIELD = re.compile(r"(?:^|_)(?:students?|selected|selection)$")
# Lists of these may equal the ids by chance: grades, sections, materials and topics called 1, 2, 3.
_LABEL_FIELDS = frozenset({"labels", "letters", "_sections", "logged", "names", "_types"})
_MIN_LIST_LENGTH = 5


class ReportVerifier:
    """Applies a `PrivacyFilter` to a report's data without knowing its fields.

    Each distinct string is searched once, so the time is linear in the report's size.
    """

    def __init__(self, privacy: PrivacyFilter, static_texts: Iterable[str]) -> None:
        """`static_texts` are exempt: the widgets' code, which is the same in every report."""
        self._redactor = privacy.redactor
        self._identifiers = privacy.redactor.identifiers
        self._pseudonyms = set(privacy.pseudonyms.names.values())
        self._real_ids = privacy.pseudonyms.names.keys() - self._pseudonyms
        self._exempt = {json.dumps(text) for text in [*static_texts, *self._pseudonyms]}
        self._seen = set(self._exempt)
        self._replacements: dict[str, str] = {}

    def redact_json(self, text: str) -> str:
        """Replace the identifiers in each string, key or value, of a JSON text."""
        if not self._identifiers:
            return text
        literals = set(_JSON_STRING.findall(text))
        for literal in literals - self._seen:
            value = json.loads(literal)
            if (redacted := self._redactor.redact_text(value)) != value:
                self._replacements[literal] = json.dumps(redacted)
        self._seen |= literals
        if not any(literal in self._replacements for literal in literals):
            return text
        return _JSON_STRING.sub(lambda match: self._replacements.get(match[0], match[0]), text)

    def verify_report(self, headings: Iterable[str], parts: Iterable[str]) -> None:
        """Raise InputError if a heading or a stored part, in its final encoding, has an id."""
        if not self._identifiers:
            return
        texts = set(headings)
        for part in parts:
            texts.update(self._extract_texts(zlib.decompress(base64.b64decode(part))))
        for text in map(normalize_text, texts):
            for start, end, _ in self._identifiers.find_distinctive(text):
                raise _create_leak_error(text[start:end])

    def _extract_texts(self, data: bytes) -> Iterator[str]:
        try:
            text = data.decode()
        except UnicodeDecodeError:  # an image or an array
            return
        if text.startswith('{"fields":'):
            json.loads(text, object_hook=self._verify_fields)
            yield from map(json.loads, set(_JSON_STRING.findall(text)) - self._exempt)
        elif "<svg" in text[:200]:
            yield extract_svg_text(text)
        elif "\0" not in text:
            yield text

    def _verify_fields(self, record: dict[str, Any]) -> None:
        """Find ambiguous ids, which are identifiers only in a field or a list of students."""
        for key, value in record.items():
            values = value if isinstance(value, list) else [value]
            ids = {item for item in values if isinstance(item, str) and item in self._real_ids}
            if ids and (_STUDENT_FIELD.search(key) or self._is_class_list(key, ids)):
                raise _create_leak_error(min(ids))

    def _is_class_list(self, key: str, ids: set[str]) -> bool:
        min_length = max(_MIN_LIST_LENGTH, 0.8 * len(self._real_ids))
        return key not in _LABEL_FIELDS and len(ids) >= min_length


def _create_leak_error(identifier: str) -> InputError:
    return InputError(
        f"The report would hold the student's id or name {identifier!r}, so it was not written. "
        "Remove it from the course's files, or save a report that names students."
    )
