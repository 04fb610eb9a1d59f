"""Background conversion of PowerPoint files to PDF with LibreOffice, if it is installed."""

import atexit
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import zipfile
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from lector_widgets.file_io import replace_atomically
from lector_widgets.file_io.archives import open_seekable
from lector_widgets.slides.source import Source, verify_digest

TIMEOUT_SECONDS = 300

_PROFILE_SETTINGS = {
    "Filter/PDF/Export": {"ExportHiddenSlides": "false", "MaxImageResolution": "150"},
    "Security/Scripting": {"BlockUntrustedRefererLinks": "true", "DisableMacrosExecution": "true"},
}
_RELATIONSHIPS_NAMESPACE = "http://schemas.openxmlformats.org/package/2006/relationships"


class ConversionError(RuntimeError):
    """LibreOffice produced no usable PDF."""


def find_executable() -> str | None:
    """Return the path of LibreOffice, or None. `LECTOR_LIBREOFFICE` overrides the search."""
    if (override := os.environ.get("LECTOR_LIBREOFFICE")) is not None:
        return shutil.which(override)
    macos_bundle = "Applications/LibreOffice.app/Contents/MacOS"
    directories = [Path(root, macos_bundle) for root in ("/", Path.home())]
    for variable in ("PROGRAMFILES", "PROGRAMFILES(X86)"):
        if variable in os.environ:
            directories.append(Path(os.environ[variable], "LibreOffice/program"))
    path = os.pathsep.join([*os.get_exec_path(), *map(str, directories)])
    return shutil.which("soffice", path=path) or shutil.which("libreoffice", path=path)


class Converter:
    """Runs one conversion at a time, and can be stopped from another thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False

    def convert(self, executable: str, deck: Path, target: Path) -> None:
        """Convert `deck` to a PDF at `target`, with a page for each visible slide."""
        with tempfile.TemporaryDirectory(prefix="lector-", ignore_cleanup_errors=True) as name:
            # A fixed file name keeps user input off the command line. A separate profile prevents
            # a running LibreOffice instance from taking over the conversion.
            directory = Path(name)
            _write_sanitized_copy(deck, directory / "deck.pptx")
            _write_profile(directory / "profile")
            profile = f"-env:UserInstallation={(directory / 'profile').as_uri()}"
            options = ["--headless", "--norestore", "--convert-to", "pdf", "--outdir", name]
            status = self._run([executable, profile, *options, str(directory / "deck.pptx")])
            if not (directory / "deck.pdf").is_file():
                raise ConversionError(f"it wrote no PDF and ended with status {status}")
            shutil.move(directory / "deck.pdf", target)

    def stop(self) -> None:
        """Kill the running conversion, and reject later ones."""
        with self._lock:
            self._stopped = True
            if self._process:
                _kill_process_tree(self._process)

    def _run(self, command: list[str]) -> int:
        null = subprocess.DEVNULL
        with self._lock:
            if self._stopped:
                raise ConversionError("Python is exiting")
            process = self._process = subprocess.Popen(
                command, stdin=null, stdout=null, stderr=null, start_new_session=True
            )
        try:
            return process.wait(TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            _kill_process_tree(process)
            process.wait()
            raise ConversionError(f"it took more than {TIMEOUT_SECONDS} s") from None


def _kill_process_tree(process: "subprocess.Popen[bytes]") -> None:
    """Kill `process` and its children, because soffice is only a launcher."""
    if process.poll() is not None:
        return
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True)
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def _write_sanitized_copy(deck: Path, copy_path: Path) -> None:
    """Copy `deck` with equations as images, and without external links, which would be fetched."""
    with (
        open_seekable(deck) as file,
        zipfile.ZipFile(file) as source,
        zipfile.ZipFile(copy_path, "w") as target,
    ):
        for member in source.infolist():
            if member.filename.lower().endswith(".rels"):
                target.writestr(member.filename, _remove_external_links(source.read(member)))
            elif member.filename.lower().endswith(".xml"):
                target.writestr(member.filename, _use_equation_images(source.read(member)))
            elif not member.is_dir():
                is_large = member.file_size > 2**30
                with (
                    source.open(member) as data,
                    target.open(member.filename, "w", force_zip64=is_large) as output,
                ):
                    shutil.copyfileobj(data, output)


def _use_equation_images(markup: bytes) -> bytes:
    """Make LibreOffice use PowerPoint's fallback image of an equation, instead of omitting it."""
    return markup.replace(b'Requires="a14"', b'Requires="mc"') if b"oMath" in markup else markup


def _remove_external_links(relationships: bytes) -> bytes:
    # LibreOffice matches these tags literally, so they must have no namespace prefix.
    root = ElementTree.Element("Relationships", xmlns=_RELATIONSHIPS_NAMESPACE)
    for link in ElementTree.fromstring(relationships):
        copy = ElementTree.SubElement(root, "Relationship", link.attrib)
        if link.get("TargetMode", "Internal") != "Internal":
            copy.set("Target", "about:blank")
    markup: bytes = ElementTree.tostring(root, "utf-8", xml_declaration=True)
    return markup


def _write_profile(profile: Path) -> None:
    items = "".join(
        f'<item oor:path="/org.openoffice.Office.Common/{path}">'
        f'<prop oor:name="{name}" oor:op="fuse"><value>{value}</value></prop></item>'
        for path, settings in _PROFILE_SETTINGS.items()
        for name, value in settings.items()
    )
    (profile / "user").mkdir(parents=True)
    (profile / "user" / "registrymodifications.xcu").write_text(
        f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{items}</oor:items>', "utf-8"
    )


class ConversionQueue:
    """A last-in, first-out queue of conversions, whose worker thread exits when it is empty."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._converter = Converter()
        self._futures: dict[Source, Future[None]] = {}
        self._pending: dict[Source, str] = {}
        self._worker: threading.Thread | None = None

    def submit(self, source: Source, executable: str) -> Future[None]:
        """Schedule the creation of `source.pdf_path`. A failed conversion is not retried."""
        with self._lock:
            if not self._futures:  # registered late, to run before temporary files are removed
                atexit.register(self.close)
            future = self._futures.get(source)
            has_succeeded = future and future.done() and not future.exception()
            if future is None or (has_succeeded and not source.pdf_path.exists()):
                future = self._futures[source] = Future()
            if not future.running() and not future.done():
                self._pending.pop(source, None)
                self._pending[source] = executable
                if self._worker is None:
                    # Python joins non-daemon threads before it runs the atexit hook `close`.
                    self._worker = threading.Thread(target=self._run_worker, daemon=True)
                    self._worker.start()
            return future

    def close(self) -> None:
        """Stop LibreOffice, and wait for the worker to remove its temporary files."""
        self._converter.stop()
        with self._lock:
            self._pending.clear()
            worker = self._worker
        if worker:
            worker.join(timeout=5)

    def _run_worker(self) -> None:
        while True:
            with self._lock:
                if not self._pending:
                    self._worker = None
                    return
                source, executable = self._pending.popitem()
                future = self._futures[source]
                future.set_running_or_notify_cancel()
            try:
                self._convert(source, executable)
            except Exception as error:  # reported to the caller; the queue continues
                future.set_exception(error)
            else:
                future.set_result(None)

    def _convert(self, source: Source, executable: str) -> None:
        from lector_widgets.slides import pdf

        source.pdf_path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with replace_atomically(source.pdf_path) as temporary_path:
            self._converter.convert(executable, source.path, temporary_path)
            # A PDF with another page count, or of a newer file, must not enter the cache.
            verify_digest(source.path, source.digest)
            if (page_count := pdf.count_pages(temporary_path)) != source.page_count:
                raise ConversionError(
                    f"its PDF has a page count of {page_count}, not {source.page_count}"
                )


CONVERSION_QUEUE = ConversionQueue()
