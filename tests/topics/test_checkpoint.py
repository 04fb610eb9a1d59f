"""Verification of an encoder's directory."""

import json
import os
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from tokenizers.models import Unigram

import lector_widgets as lw
from tests.slide_fixtures import assert_same_matrix


@pytest.fixture
def directory(tiny_encoder, tmp_path):
    return shutil.copytree(tiny_encoder, tmp_path / "encoder")


@pytest.fixture
def assert_rejected(recursion_slides, directory, empty_cache):
    def assert_error(pattern):
        with pytest.raises(lw.ModelError, match=f'{pattern}.*set method to "structure"'):
            lw.extract_topics(recursion_slides, encoder=directory)
        assert list(empty_cache.rglob("topics-*")) == []

    return assert_error


def update_json(path, **values):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | values))


def rewrite_weights(directory, transform):
    path = directory / "model.safetensors"
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    save_file(transform(tensors), path, {"format": "pt"})


@pytest.mark.parametrize("has_tokenizer_config", [True, False])
def test_missing_vocabulary_is_rejected(directory, assert_rejected, has_tokenizer_config):
    (directory / "tokenizer.json").unlink()
    (directory / "vocab.txt").unlink()
    if not has_tokenizer_config:
        (directory / "tokenizer_config.json").unlink()
    assert_rejected("tokenizer has 5 tokens")


@pytest.mark.parametrize(("token_count", "message"), [(100, "truncated"), (400, "different")])
def test_vocabulary_of_wrong_size_is_rejected(directory, assert_rejected, token_count, message):
    (directory / "tokenizer.json").unlink()
    tokens = (directory / "vocab.txt").read_text("utf-8").split("\n")
    tokens += [f"word{index}" for index in range(token_count)]
    (directory / "vocab.txt").write_text("\n".join(tokens[:token_count]), "utf-8")
    assert_rejected(f"tokenizer has {token_count} tokens.*{message}")


def test_vocabulary_in_wrong_tokenizer_class_is_rejected(directory, assert_rejected):
    """Without tokenizer_config.json, a SentencePiece vocabulary is loaded as BERT's WordPiece."""
    size = json.loads((directory / "config.json").read_bytes())["vocab_size"]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *(f"▁Word{i}" for i in range(size - 5))]
    Tokenizer(Unigram([(token, -1.0) for token in tokens], 1)).save(
        str(directory / "tokenizer.json")
    )
    (directory / "tokenizer_config.json").unlink()
    (directory / "vocab.txt").unlink()
    assert_rejected("tokenizer_config.json is missing")


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda tensors: {f"student.{k}": v for k, v in tensors.items()}, "37 of 39 tensors"),
        (lambda tensors: {k: v for k, v in tensors.items() if ".1." not in k}, "16 of 39 tensors"),
        (
            lambda tensors: tensors | {"embeddings.LayerNorm.bias": torch.zeros(3)},
            "1 of 39 tensors",
        ),
        (lambda tensors: {k: v * torch.nan for k, v in tensors.items()}, "contains NaN"),
    ],
    ids=["misnamed", "missing layer", "wrong shape", "NaN"],
)
def test_invalid_weights_are_rejected(directory, assert_rejected, transform, message):
    rewrite_weights(directory, transform)
    assert_rejected(message)


def test_missing_pooler_and_extra_head_are_accepted(recursion_slides, tiny_encoder, directory):
    def convert_to_masked_language_model(tensors):
        body = {f"bert.{name}": tensor for name, tensor in tensors.items() if "pooler" not in name}
        return body | {"cls.predictions.bias": torch.zeros(3)}

    rewrite_weights(directory, convert_to_masked_language_model)
    expected = lw.extract_topics(recursion_slides, encoder=tiny_encoder).matrix()
    assert_same_matrix(lw.extract_topics(recursion_slides, encoder=directory).matrix(), expected)


def test_missing_config_is_rejected(directory, assert_rejected):
    (directory / "config.json").unlink()
    assert_rejected("no config.json")


@pytest.mark.parametrize("name", ["pytorch_model.bin", "shard.bin", "adapter_model.bin"])
def test_pickles_are_never_loaded(directory, assert_rejected, monkeypatch, name):
    tensors = load_file(directory / "model.safetensors")
    torch.save(tensors, directory / name)
    if name == "adapter_model.bin":
        update_json(directory / "config.json", transformers_weights=name)
    else:
        (directory / "model.safetensors").unlink()
    if name == "shard.bin":
        index = {"metadata": {}, "weight_map": dict.fromkeys(tensors, name)}
        (directory / "model.safetensors.index.json").write_text(json.dumps(index))
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("a pickle was loaded"))
    assert_rejected("never loaded")


def test_cache_key_covers_tokenizer_content(recursion_slides, directory, empty_cache):
    before = lw.extract_topics(recursion_slides, encoder=directory).matrix()
    path = directory / "tokenizer.json"
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b'"case"', b'"base"'))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    after = lw.extract_topics(recursion_slides, encoder=directory).matrix()
    assert not after.equals(before)
    assert_same_matrix(
        after, lw.extract_topics(recursion_slides, encoder=directory, cache=False).matrix()
    )
