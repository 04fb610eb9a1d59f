import http.server
import io
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml.ns import qn

from lector_widgets.errors import InputWarning
from lector_widgets.slides import libreoffice
from lector_widgets.slides.rendering import render_slide
from tests.slides.powerpoint_builder import (
    add_slide,
    add_text,
    create_presentation,
    read_deck,
    save_deck,
)

pytestmark = pytest.mark.usefixtures("empty_cache")


def create_deck(directory, word):
    deck = create_presentation()
    add_text(add_slide(deck), word)
    return read_deck(save_deck(deck, directory / f"{word}.pptx"))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def fake_libreoffice(tmp_path, monkeypatch):
    """Replace LibreOffice with a script that logs each deck, waits for `go` and copies a PDF.

    Yields a function that returns the logged decks.
    """
    if sys.platform == "win32":
        pytest.skip("the fake LibreOffice is a shell script")
    Image.new("RGB", (200, 100), "white").save(tmp_path / "output.pdf")
    script = tmp_path / "soffice"
    script.write_text(
        f"""#!/bin/sh
cd '{tmp_path}'
for deck; do :; done
echo $$ > pid
grep -aoE '<a:t>word[a-z]' "$deck" | head -n 1 >> log
while [ ! -e go ]; do sleep 0.02; done
cp output.pdf "${{deck%.pptx}}.pdf"
"""
    )
    script.chmod(0o700)
    (tmp_path / "log").touch()
    monkeypatch.setenv("LECTOR_LIBREOFFICE", str(script))
    yield lambda: (tmp_path / "log").read_text().replace("<a:t>word", "").split()
    (tmp_path / "go").touch()


def test_decks_are_converted_in_the_background_latest_first(tmp_path, fake_libreoffice):
    a, b, c = (create_deck(tmp_path, f"word{name}") for name in "abc")
    first = render_slide(a, 1, wait=False)
    assert (first.mime, first.final) == ("image/svg+xml", False)
    wait_until(fake_libreoffice)
    for deck in (c, b, c, a):
        assert not render_slide(deck, 1, wait=False).final
    (tmp_path / "go").touch()
    wait_until(lambda: len(fake_libreoffice()) == 3)
    assert [render_slide(deck, 1).mime for deck in (a, b, c)] == ["image/jpeg"] * 3
    assert fake_libreoffice() == ["a", "c", "b"]


@pytest.mark.parametrize(
    "cause", ["wrote no PDF", "is damaged", "page count of 2", "took more than"]
)
def test_svg_is_final_when_conversion_fails(tmp_path, fake_libreoffice, monkeypatch, cause):
    if cause == "took more than":
        monkeypatch.setattr(libreoffice, "TIMEOUT_SECONDS", 0.2)
    else:
        (tmp_path / "go").touch()
        (tmp_path / "output.pdf").write_text("junk")
    if cause == "page count of 2":
        page = Image.new("RGB", (200, 100))
        page.save(tmp_path / "output.pdf", save_all=True, append_images=[page])
    if cause == "wrote no PDF":
        (tmp_path / "output.pdf").unlink()
    deck = create_deck(tmp_path, "worda")
    with pytest.warns(InputWarning, match=f"worda.pptx.*{cause}"):
        assert render_slide(deck, 1).mime == "image/svg+xml"
    assert render_slide(deck, 1, wait=False).final
    assert len(fake_libreoffice()) <= 1


def test_corrupt_cached_conversion_is_recreated(tmp_path, fake_libreoffice, empty_cache):
    (tmp_path / "go").touch()
    deck = create_deck(tmp_path, "worda")
    render_slide(deck, 1)
    next(empty_cache.rglob("*.pdf")).write_text("junk")
    assert [render_slide(deck, 1).mime for _ in range(2)] == ["image/svg+xml", "image/jpeg"]


def test_conversion_is_not_stored_when_cache_is_off(
    tmp_path, fake_libreoffice, monkeypatch, empty_cache
):
    (tmp_path / "go").touch()
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    program = (
        "import sys; from lector_widgets import read_slides;"
        "slides = read_slides(sys.argv[1], cache=False);"
        "print(*(slides.picture('worda', 1).mime for _ in range(2)))"
    )
    command = [sys.executable, "-c", program, create_deck(tmp_path, "worda").path]
    assert subprocess.check_output(command, text=True).split() == ["image/jpeg"] * 2
    assert fake_libreoffice() == ["a"]
    assert [*empty_cache.rglob("*.pdf"), *(tmp_path / "temporary").iterdir()] == []


def test_process_and_temporary_files_are_removed_at_exit(tmp_path, fake_libreoffice, monkeypatch):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    program = (
        "import sys; from lector_widgets import read_slides;"
        "read_slides(sys.argv[1]).picture('worda', 1, wait=False); sys.stdin.read()"
    )
    command = [sys.executable, "-c", program, create_deck(tmp_path, "worda").path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, cwd=Path(__file__).parents[2]):
        wait_until(fake_libreoffice)
    pid = (tmp_path / "pid").read_text().strip()
    assert subprocess.run(["sh", "-c", f"kill -0 {pid}"], capture_output=True).returncode
    assert not list((tmp_path / "temporary").iterdir())


@pytest.fixture
def server():
    """Yield a URL on a local HTTP server, and the list of the requests that it receives."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.requestline)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as http_server:
        threading.Thread(target=http_server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{http_server.server_port}/linked.png", requests
        http_server.shutdown()


@pytest.mark.skipif(not libreoffice.find_executable(), reason="LibreOffice is not installed")
@pytest.mark.filterwarnings("error::lector_widgets.errors.InputWarning")
def test_libreoffice_renders_each_page_and_fetches_nothing(tmp_path, server):
    address, requests = server
    deck = create_presentation()
    hidden, visible = add_slide(deck), add_slide(deck)
    hidden.element.set("show", "0")
    add_text(hidden, "Hidden slide")
    add_text(visible, "Second thoughts", left=500, top=300, face="Verdana")
    dot = io.BytesIO()
    Image.new("RGB", (1, 1)).save(dot, "PNG")
    (blip,) = visible.shapes.add_picture(dot, -(10**6), 0).element.xpath(".//a:blip")
    blip.attrib.clear()
    blip.set(qn("r:link"), visible.part.relate_to(address, RELATIONSHIP_TYPE.IMAGE, True))
    result = read_deck(save_deck(deck, tmp_path / "-第1回 it's; $HOME.pptx"))

    picture = render_slide(result, 1, width=1000)
    assert (picture.mime, picture.final, requests) == ("image/jpeg", True, [])
    ys, xs = np.nonzero(np.array(Image.open(io.BytesIO(picture.data)).convert("L")) < 128)
    text_bounds = [
        *np.nanmin(picture.boxes[:, :2], axis=0),
        *np.nanmax(picture.boxes[:, 2:], axis=0),
    ]
    pixel_bounds = [xs.min(), ys.min(), xs.max(), ys.max()]
    assert np.multiply(text_bounds, (1000, 500, 1000, 500)) == pytest.approx(pixel_bounds, abs=7)
    assert not np.allclose(picture.boxes, result.slides[0].boxes, equal_nan=True)
