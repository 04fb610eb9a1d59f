"""A Hugging Face hub on loopback, with an empty local cache."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from huggingface_hub import constants

INFO_PATH = re.compile(r"/api/models/([^/]+/[^/]+)(?:/revision/(\w+))?")
FILE_PATH = re.compile(r"/([^/]+/[^/]+)/resolve/(\w+)/(.+)")


class MockHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), RequestHandler)
        self.revisions = {}  # (repository, commit or "main") -> (commit, {file name: content})
        self.requests = []  # (method, path)
        self.forbidden_files = set()

    def publish(self, repository, directory, commit="a" * 40):
        """Make the files of `directory` a commit, and the head of the main branch."""
        files = {path.name: path.read_bytes() for path in directory.iterdir()}
        self.revisions[repository, commit] = self.revisions[repository, "main"] = commit, files

    def get_downloaded_files(self):
        matches = (FILE_PATH.fullmatch(path) for method, path in self.requests if method == "GET")
        return [match[3] for match in matches if match]


class RequestHandler(BaseHTTPRequestHandler):
    def handle_request(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append((self.command, path))
        match = INFO_PATH.fullmatch(path) or FILE_PATH.fullmatch(path)
        revision = match and hub.revisions.get((match[1], match[2] or "main"))
        if not revision:
            return self.send_body(404, b"", {"X-Error-Code": "RepoNotFound"})
        commit, files = revision
        if match.re is INFO_PATH:
            info = {"id": match[1], "sha": commit, "siblings": [{"rfilename": n} for n in files]}
            return self.send_body(200, json.dumps(info).encode(), {})
        headers = {"X-Repo-Commit": commit}
        if match[3] not in files:
            return self.send_body(404, b"", headers | {"X-Error-Code": "EntryNotFound"})
        if match[3] in hub.forbidden_files and self.command == "GET":
            return self.send_body(403, b"", {})
        content = files[match[3]]
        return self.send_body(200, content, headers | {"ETag": hashlib.sha256(content).hexdigest()})

    do_GET = do_HEAD = do_POST = handle_request

    def send_body(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serve_mock_hub(cache_directory, monkeypatch):
    with MockHub() as hub:
        endpoint = f"http://127.0.0.1:{hub.server_port}"
        settings = {
            "ENDPOINT": endpoint,
            "HUGGINGFACE_CO_URL_TEMPLATE": endpoint + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(cache_directory),
            "HF_HUB_ETAG_TIMEOUT": 10,
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
