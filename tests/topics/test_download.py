"""Downloads of encoders, from a mock hub."""

import shutil

import pytest
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

import lector_widgets as lw
from lector_widgets.cli.fetch import fetch_encoder
from lector_widgets.topics.encoding import checkpoint, model_files
from tests.slide_fixtures import assert_same_matrix, save_tiny_encoder
from tests.topics.mock_hub import serve_mock_hub

NAME = "school/encoder"
FILES = ["config.json", "tokenizer_config.json", "tokenizer.json", "vocab.txt", "model.safetensors"]


@pytest.fixture
def hub(tiny_encoder, tmp_path, monkeypatch, empty_cache):
    with serve_mock_hub(tmp_path / "hub", monkeypatch) as hub:
        hub.publish(NAME, tiny_encoder)
        checkpoint.load_tokenizer.cache_clear()
        yield hub


@pytest.fixture
def assert_matches_tiny(recursion_slides, tiny_encoder):
    expected = lw.extract_topics(recursion_slides, encoder=tiny_encoder, cache=False).matrix()

    def assert_matches(encoder):
        assert_same_matrix(lw.extract_topics(recursion_slides, encoder=encoder).matrix(), expected)

    return assert_matches


def test_download_takes_only_required_files_once(hub, tiny_encoder, tmp_path, assert_matches_tiny):
    repository = shutil.copytree(tiny_encoder, tmp_path / "repository")
    for name in ("pytorch_model.bin", "tf_model.h5", "README.md", "modeling.py", "tokenization.py"):
        (repository / name).write_text(name)
    hub.publish(NAME, repository)
    assert_matches_tiny(NAME)
    assert hub.get_downloaded_files() == FILES
    hub.requests.clear()
    fetch_encoder(NAME)
    assert_matches_tiny(NAME)
    assert hub.requests == []


@pytest.mark.parametrize("failed_file", FILES)
def test_interrupted_download_resumes(hub, recursion_slides, failed_file, assert_matches_tiny):
    hub.forbidden_files.add(failed_file)
    with pytest.raises(lw.ModelError, match=r'connection.*set method to "structure"'):
        lw.extract_topics(recursion_slides, encoder=NAME)
    assert not model_files.is_fetched(NAME)
    hub.forbidden_files.clear()
    hub.requests.clear()
    assert_matches_tiny(NAME)
    assert hub.get_downloaded_files() == FILES[FILES.index(failed_file) :]


@pytest.mark.parametrize(
    "cached_files",
    [
        ["config.json", "model.safetensors"],
        ["config.json", "tokenizer_config.json", "model.safetensors"],
        ["config.json", "tokenizer.json", "model.safetensors"],
    ],
)
def test_partial_download_by_another_client_is_completed(hub, cached_files, assert_matches_tiny):
    for name in cached_files:
        hf_hub_download(NAME, name)
    assert_matches_tiny(NAME)
    assert sorted(hub.get_downloaded_files()) == sorted(FILES)


def test_repository_without_tokenizer_config_works_offline(hub, tiny_encoder, tmp_path):
    repository = shutil.copytree(tiny_encoder, tmp_path / "repository")
    (repository / "tokenizer_config.json").unlink()
    hub.publish(NAME, repository)
    fetch_encoder(NAME)
    hub.requests.clear()
    fetch_encoder(NAME)
    assert hub.requests == []


def test_missing_shard_is_downloaded(hub, tiny_encoder, tmp_path, assert_matches_tiny):
    repository = shutil.copytree(tiny_encoder, tmp_path / "repository")
    (repository / "model.safetensors").unlink()
    checkpoint.load_model(str(tiny_encoder)).save_pretrained(repository, max_shard_size="20KB")
    hub.publish(NAME, repository)
    last_shard = max(repository.glob("*.safetensors")).name
    hub.forbidden_files.add(last_shard)
    with pytest.raises(lw.ModelError):
        fetch_encoder(NAME)
    assert not model_files.is_fetched(NAME)
    hub.forbidden_files.clear()
    assert_matches_tiny(NAME)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", "model.safetensors"])
def test_fetch_repairs_truncated_file(hub, recursion_slides, name, assert_matches_tiny):
    path = model_files.locate_encoder(NAME) / name
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(lw.ModelError, match=f"`lector fetch --encoder {NAME}`"):
        lw.extract_topics(recursion_slides, encoder=NAME)
    fetch_encoder(NAME)
    assert_matches_tiny(NAME)


def test_topics_from_corrupt_weights_are_not_reused(hub, recursion_slides, assert_matches_tiny):
    path = model_files.locate_encoder(NAME) / "model.safetensors"
    content = path.read_bytes()
    path.write_bytes(content[:5000] + bytes(len(content) - 5000))  # the header is intact
    with pytest.raises(AssertionError):
        assert_matches_tiny(NAME)
    fetch_encoder(NAME)
    assert_matches_tiny(NAME)


def test_default_encoder_is_pinned(hub, tiny_encoder, tmp_path, assert_matches_tiny):
    name = model_files.DEFAULT_ENCODER
    hub.publish(name, tiny_encoder, model_files.PINNED_REVISIONS[name])
    hub.publish(name, save_tiny_encoder(tmp_path / "newer", seed=1), "b" * 40)
    for file in FILES:
        hf_hub_download(name, file)  # another program has cached the main branch
    assert_matches_tiny(name)


def test_pickle_only_repository_is_not_downloaded_or_converted(
    hub, recursion_slides, tiny_encoder, tmp_path
):
    repository = shutil.copytree(tiny_encoder, tmp_path / "repository")
    torch.save(load_file(tiny_encoder / "model.safetensors"), repository / "pytorch_model.bin")
    (repository / "model.safetensors").unlink()
    hub.publish(NAME, repository)
    with pytest.raises(lw.ModelError, match=r"no model.safetensors.*never loaded"):
        lw.extract_topics(recursion_slides, encoder=NAME)
    assert hub.requests == [("GET", f"/api/models/{NAME}")]


@pytest.mark.parametrize(
    ("name", "message"),
    [("school/misspelt", "Check its name"), ("./no/such/path", "neither a directory nor")],
)
def test_unknown_encoder_error_names_the_settings(hub, recursion_slides, name, message):
    with pytest.raises(lw.ModelError, match=f'{message}.*set method to "structure"'):
        lw.extract_topics(recursion_slides, encoder=name)
