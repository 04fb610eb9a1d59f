"""A file that is replaced in place, with the same size and modification time."""

import io
import os
import zipfile

import pytest
from PIL import Image

from lector_widgets.errors import InputError
from lector_widgets.slides import formats, pdf, read_slides, source
from tests.slides.pdf_builder import create_title, write_pdf
from tests.slides.powerpoint_builder import add_slide, add_text, create_presentation

pytestmark = pytest.mark.usefixtures("empty_cache")


def write_pdf_deck(directory, heading):
    return write_pdf(directory / "a.pdf", [create_title(heading)], pageCompression=0)


def write_powerpoint_deck(directory, heading):
    deck, compressed = create_presentation(), io.BytesIO()
    add_text(add_slide(deck), heading)
    deck.save(compressed)
    with zipfile.ZipFile(compressed) as parts, zipfile.ZipFile(directory / "a.pptx", "w") as target:
        for name in parts.namelist():
            target.writestr(name, parts.read(name))
    return directory / "a.pptx"


def write_image_deck(directory, heading):
    (directory / "a").mkdir(exist_ok=True)
    for page in (1, 2):
        Image.new("L", (8, 8), ord(heading[0])).save(directory / f"a/{page}.bmp")
        (directory / f"a/{page}.txt").write_text(heading)
    return directory / "a/1.bmp"


def replace_in_place(path, write_deck, directory):
    status = path.stat()
    write_deck(directory, "Queues")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert path.stat().st_size == status.st_size


@pytest.mark.parametrize("hash_limit", [0, 2**30])
@pytest.mark.parametrize("write_deck", [write_pdf_deck, write_powerpoint_deck, write_image_deck])
def test_old_slides_raise_and_new_slides_show_the_new_file(
    tmp_path, monkeypatch, write_deck, hash_limit
):
    if os.name == "nt" and not hash_limit:
        pytest.skip("Windows does not update st_ctime when a file is written")
    monkeypatch.setenv("LECTOR_LIBREOFFICE", "")
    monkeypatch.setattr(source, "_ALWAYS_HASH_BYTES", hash_limit)
    path = write_deck(tmp_path, "Stacks")
    old_slides = read_slides(tmp_path)
    old_picture = old_slides.picture("a", 1, 200)
    replace_in_place(path, write_deck, tmp_path)
    with pytest.raises(InputError, match="has changed since it was read"):
        old_slides.picture("a", 1, 200)
    new_slides = read_slides(tmp_path)
    assert new_slides.decks["a"].slides[0].text.strip() == "Queues"
    assert new_slides.picture("a", 1, 200).data != old_picture.data
    write_deck(tmp_path, "Stacks")
    assert read_slides(tmp_path).picture("a", 1, 200).data == old_picture.data


@pytest.mark.parametrize(("module", "name"), [(formats, "read_all_pages"), (pdf, "render_jpeg")])
def test_replacement_during_a_read_raises_and_is_not_cached(tmp_path, monkeypatch, module, name):
    path, original = write_pdf_deck(tmp_path, "Stacks"), getattr(module, name)

    def replace_then_read(*arguments):
        write_pdf_deck(tmp_path, "Binary heaps")
        return original(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(module, name, replace_then_read)
        with pytest.raises(InputError, match="has changed since it was read"):
            read_slides(path).picture("a", 1)
    assert read_slides(write_pdf_deck(tmp_path, "Stacks")).table.title.tolist() == ["Stacks"]
