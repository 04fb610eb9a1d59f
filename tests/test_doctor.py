import json
import socket
import sys
from importlib import metadata

import pytest
import torch

import lector_widgets as lw
from lector_widgets import widgets
from lector_widgets.cli import doctor, main
from lector_widgets.cli.diagnostics import CHECKS
from lector_widgets.topics.encoding import checkpoint, devices
from lector_widgets.topics.encoding.model_files import (
    DEFAULT_ENCODER,
    PINNED_REVISIONS,
    locate_encoder,
)
from tests.slide_fixtures import create_deck_slides
from tests.topics.mock_hub import serve_mock_hub


@pytest.fixture(autouse=True)
def jupyter_directories(tmp_path, monkeypatch):
    """Temporary user-level Jupyter directories, which take precedence over the environment's."""
    for name in ("CONFIG", "DATA"):
        monkeypatch.setenv(f"JUPYTER_{name}_DIR", str(tmp_path / name.lower()))
    monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "0")


def write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def get_fault_message(name):
    level, text, remedy = CHECKS[name]()
    assert level == "FAULT"
    return f"{text} {remedy}"


def test_doctor_succeeds_without_optional_components(english_topics, monkeypatch, capsys):
    monkeypatch.setenv("LECTOR_LIBREOFFICE", "")
    assert main(["doctor"]) == 0
    output = capsys.readouterr().out
    assert "note   LibreOffice" in output
    assert output.endswith("Lector is ready.\n")


def test_doctor_reports_fault_and_continues_when_library_is_broken(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setattr(doctor, "CHECKS", {name: CHECKS[name] for name in ("GPU", "Python")})
    assert main(["doctor"]) == 1
    first, remedy, second, _, last = capsys.readouterr().out.splitlines()
    assert first.startswith("FAULT  GPU     ModuleNotFoundError: import of torch")
    assert "Reinstall" in remedy
    assert (second[:2], last) == ("ok", "1 fault to fix.")


def test_package_check_lists_unmet_requirements(monkeypatch):
    requirements = ["numpy<1", "pandas", "not-installed>=2", "optional-one; extra == 'ocr'"]
    monkeypatch.setattr(metadata, "requires", lambda _: requirements)
    message = get_fault_message("Packages")
    assert "not-installed is missing" in message
    assert message.replace('"', "'").endswith("-m pip install 'numpy<1' 'not-installed>=2'")
    assert CHECKS["OCR"]().level == "note"
    assert CHECKS["OCR"]().remedy.endswith("install optional-one")


def test_widget_check_lists_missing_bundles(tmp_path, monkeypatch):
    monkeypatch.setattr(widgets, "STATIC_DIRECTORY", tmp_path)
    assert f"{tmp_path} lacks" in get_fault_message("Widgets")


@pytest.mark.parametrize("name", ["lector-widgets", "anywidget", "lector-widgets:stills"])
def test_extension_check_reports_disabled_extension(tmp_path, name):
    write_json(tmp_path / "config/labconfig/page_config.json", {"disabledExtensions": {name: True}})
    assert get_fault_message("Extensions").endswith(f"labextension enable --level=user {name}")


@pytest.mark.parametrize("foreign", [True, False])
def test_kernel_check_fails_only_for_other_interpreter(tmp_path, foreign):
    python = str(tmp_path / "other/bin/python") if foreign else sys.executable
    spec = {"argv": [python], "display_name": "Python", "language": "python"}
    write_json(tmp_path / "data/kernels/python3/kernel.json", spec)
    assert (CHECKS["Kernel"]().level == "FAULT") is foreign


def test_model_check_reports_partial_and_corrupt_downloads(tiny_encoder, tmp_path, monkeypatch):
    with serve_mock_hub(tmp_path / "hub", monkeypatch) as hub:
        hub.publish(DEFAULT_ENCODER, tiny_encoder, PINNED_REVISIONS[DEFAULT_ENCODER])
        assert get_fault_message("Model").endswith("lector_widgets fetch")
        snapshot = locate_encoder(DEFAULT_ENCODER)
        hub.requests.clear()
        assert CHECKS["Model"]().level == "ok"

        weights = snapshot / "model.safetensors"
        weights.write_bytes(weights.read_bytes()[:-8] + b"\1" * 8)
        assert "model.safetensors does not match its checksum" in get_fault_message("Model")
        for name in ("tokenizer.json", "vocab.txt"):
            (snapshot / name).unlink()
        assert "only in part" in get_fault_message("Model")
        assert hub.requests == []


def test_gpu_check_reports_a_gpu_that_cannot_run(monkeypatch):
    # Like a GPU of an unsupported architecture, "meta" allocates tensors but yields no result.
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("meta"))
    monkeypatch.setattr(devices, "_failed_device_types", set())
    finding = CHECKS["GPU"]()
    assert finding.level == "note"
    assert finding.text.startswith("The GPU (meta) cannot run the encoder")


def test_cache_check_fails_when_directory_is_unwritable(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LECTOR_CACHE", str(tmp_path / "file"))
    assert "LECTOR_CACHE" in get_fault_message("Cache")


def test_no_network_access_after_fetch(english_topics, japanese_topics, monkeypatch):
    assert main(["fetch"]) == 0
    attempts = []

    def deny_connection(*arguments, **_options):
        attempts.append(arguments)
        raise ConnectionRefusedError

    monkeypatch.setattr(socket.socket, "connect", deny_connection)
    monkeypatch.setattr(socket, "getaddrinfo", deny_connection)
    checkpoint.load_tokenizer.cache_clear()
    assert main(["fetch"]) == 0  # reloads the tokenizer and the weights
    assert main(["doctor"]) == 0
    slides = create_deck_slides(("Photosynthesis", "Chlorophyll absorbs light. 光合成と葉緑体"))
    topics = lw.extract_topics(slides, cache=False)
    assert "葉緑体" in topics.names
    assert len(topics.search("green pigment")) == 1
    assert attempts == []


def test_fetch_fails_when_encoder_does_not_exist(english_topics, tmp_path, capsys):
    assert main(["fetch", "--encoder", str(tmp_path / "no/such/folder")]) == 1
    assert "neither a directory nor a hub name" in capsys.readouterr().err
