"""A small simulated course with distinctive ids, memos and markup, and a report decoder."""

import base64
import json
import re
import shutil
import zlib

import lector_widgets as lw
from lector_widgets.demo import get_course_directory

SECRET, MEMO = "学籍x9q", "I am lost and my landlord is Mr Quux"
MARKUP = "</script><img src=x onerror=document.title=1>"


def create_course(directory):
    for deck in sorted(get_course_directory("en").glob("*.pdf"))[:2]:
        shutil.copy(deck, directory)
    simulation = lw.simulate_course(lw.read_slides(directory), 60, effect=4)
    for name in ("events", "lectures", "materials", "grades", "highlights", "quizzes"):
        table = getattr(simulation, name).copy()
        for column in table.columns.intersection(["userid", "student"]):
            table[column] = SECRET + table[column].astype(str) + MARKUP
        if name == "events":
            table["memo_text"] = table["memo_length"].map(lambda length: MEMO if length else "")
        table.to_csv(directory / f"{name}.csv", index=False)
    return load_course(directory)


def load_course(directory):
    course = lw.read_course(directory)
    course.topics = lw.extract_topics(course.slides, "structure")
    return course


class DecodedReport:
    def __init__(self, path):
        self.html = path.read_text("utf-8")
        encoded_parts = re.findall(r'<script type="text/plain">(.*?)</script>', self.html)
        self.parts = [zlib.decompress(base64.b64decode(part)) for part in encoded_parts]
        self.index = self.get_record(-1)

    def get_record(self, index):
        stored = json.loads(self.parts[index])
        return stored["fields"] | {key: self.parts[part] for key, part in stored["binary"].items()}

    def get_state(self, view="main"):
        return self.get_record(self.index[view]["state"])

    def get_responses(self, view="main"):
        return {
            json.dumps(request): part if part is None else self.get_record(part)
            for request, part in self.index[view]["answers"]
        }

    def get_response(self, *request, view="main"):
        [part] = [part for stored, part in self.index[view]["answers"] if stored == list(request)]
        return self.get_record(part)

    def contains(self, text):
        """Return whether the file contains `text`, verbatim or JSON-escaped."""
        forms = {text.encode(), json.dumps(text)[1:-1].encode()}
        return any(form in part for part in [self.html.encode(), *self.parts] for form in forms)
