"""Locates an encoder's files, and downloads those that the Hugging Face cache lacks."""

import hashlib
import json
import re
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from lector_widgets.errors import ModelError

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The weights in methods/weights.json were fitted on this commit of the default encoder.
PINNED_REVISIONS = {DEFAULT_ENCODER: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"}

_CONFIG, _TOKENIZER_CONFIG = "config.json", "tokenizer_config.json"
_WEIGHTS, _WEIGHTS_INDEX = "model.safetensors", "model.safetensors.index.json"
_SHARD_PATTERN = "model*-of-*.safetensors"
_TOKENIZER_PATTERNS = ("*token*.json", "*vocab*", "merges.txt", "*.model", "*.codes")
# A tokenizer needs every file of one of these groups.
_VOCABULARY_GROUPS = (["tokenizer.json"], ["vocab.txt"], ["vocab.json", "merges.txt"], ["*.model"])
_NO_SAFETENSORS = (
    f"it has no {_WEIGHTS}, or lacks a shard of it. Weights in other formats, such as "
    "pytorch_model.bin, are pickles that can run code, and are never loaded."
)


def make_encoder_error(encoder: str, cause: str | Exception, remedy: str = "") -> ModelError:
    """Return the error for an unusable encoder, with the settings that avoid it."""
    if isinstance(cause, Exception):
        cause = str(cause).strip().partition("\n")[0].rstrip(".") + "."
    sentences = [
        f"The encoder {encoder!r} could not be loaded: {cause}",
        remedy,
        'Alternatively, set encoder to another model, or set method to "structure", which needs '
        "no model.",
    ]
    return ModelError(" ".join(filter(None, sentences)))


def is_local(encoder: str) -> bool:
    """Return whether `encoder` is a directory, as opposed to a hub name."""
    return Path(encoder).is_dir()


def is_fetched(encoder: str) -> bool:
    """Return whether the config, tokenizer and weights exist locally, without reading them."""
    if is_local(encoder):
        return True
    snapshot = _find_snapshot(encoder)
    return (
        snapshot is not None
        and _has_weights(snapshot)
        # For a repository without this file, the cache holds a record of its absence.
        and _query_cache(encoder, _TOKENIZER_CONFIG) is not None
        and any(all(_has_file(snapshot, name) for name in group) for group in _VOCABULARY_GROUPS)
    )


def locate_encoder(encoder: str) -> Path:
    """Return the directory of the encoder's files, after completing its download if necessary."""
    if is_local(encoder):
        return Path(encoder)
    snapshot = _find_snapshot(encoder)
    return snapshot if snapshot and is_fetched(encoder) else download_encoder(encoder)


def compute_fingerprint(encoder: str) -> str:
    """Return a cache key that changes with the encoder's config, tokenizer or weights."""
    entries: list[tuple[object, ...]] = []
    for path in sorted(filter(Path.is_file, locate_encoder(encoder).iterdir())):
        if _is_config_or_tokenizer(path.name):
            entries.append((path.name, _compute_sha256(path)))
        elif fnmatch(path.name, "*.safetensors*"):  # too large to hash on every run
            entries.append((path.resolve(), path.stat().st_size, path.stat().st_mtime_ns))
    return repr(entries)


def download_encoder(encoder: str, force: bool = False) -> Path:
    """Download the missing files of a hub model, or all with `force`, and return their directory.

    transformers is only ever given the directory. Given a hub name, it takes a partial download
    for a complete one, and asks the hub to convert pickled weights.
    """
    from huggingface_hub import HfApi, constants, hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    revision = PINNED_REVISIONS.get(encoder)

    def download_file(name: str) -> Path:
        return Path(hf_hub_download(encoder, name, revision=revision, force_download=force))

    try:
        timeout = constants.HF_HUB_DOWNLOAD_TIMEOUT
        info = HfApi().model_info(encoder, revision=revision, timeout=timeout)
        names = [file.rfilename for file in info.siblings or [] if "/" not in file.rfilename]
        shards = [name for name in names if fnmatch(name, _SHARD_PATTERN)]
        if _WEIGHTS not in names and not shards:
            raise make_encoder_error(encoder, _NO_SAFETENSORS)
        snapshot = download_file(_CONFIG).parent
        with suppress(RemoteEntryNotFoundError):
            download_file(_TOKENIZER_CONFIG)
        # In this order, `is_fetched` is false after an interruption at any point.
        remaining = set(filter(_is_config_or_tokenizer, names)) - {_CONFIG, _TOKENIZER_CONFIG}
        for name in sorted(remaining, key=lambda name: (name != "tokenizer.json", name)):
            download_file(name)
        for name in [_WEIGHTS] if _WEIGHTS in names else [_WEIGHTS_INDEX, *shards]:
            download_file(name)
    except ModelError:
        raise
    except Exception as error:  # the hub, HTTP and storage libraries share no base class
        remedy = (
            "Check its name and your connection to huggingface.co, and try again; or copy the "
            "model's directory from another machine, and set encoder to its path."
        )
        raise make_encoder_error(encoder, error, remedy) from error
    return snapshot


def validate_weight_files(directory: Path) -> None:
    """Raise `ValueError` unless transformers would read the weights from safetensors alone."""
    # In spite of use_safetensors=True, transformers unpickles an adapter of this name.
    if not _has_weights(directory) or (directory / "adapter_model.bin").exists():
        raise ValueError(_NO_SAFETENSORS)


def validate_checksums(directory: Path) -> None:
    """Raise `ValueError` if a file differs from the SHA-256 that names its blob in the cache."""
    for path in filter(Path.is_symlink, sorted(directory.iterdir())):
        blob_name = path.readlink().name
        is_sha256 = re.fullmatch("[0-9a-f]{64}", blob_name)
        if is_sha256 and _is_used(path) and _compute_sha256(path) != blob_name:
            raise ValueError(f"{path.name} does not match its checksum")


def _is_used(path: Path) -> bool:
    is_weights = path.name == _WEIGHTS or fnmatch(path.name, _SHARD_PATTERN)
    return path.is_file() and (is_weights or _is_config_or_tokenizer(path.name))


def _is_config_or_tokenizer(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in (_CONFIG, *_TOKENIZER_PATTERNS))


def _has_file(directory: Path, pattern: str) -> bool:
    return any(map(Path.is_file, directory.glob(pattern)))


def _has_weights(directory: Path) -> bool:
    if (directory / _WEIGHTS).is_file():
        return True
    try:
        shards = json.loads((directory / _WEIGHTS_INDEX).read_bytes())["weight_map"].values()
        return all(
            name.endswith(".safetensors") and (directory / name).is_file() for name in shards
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError):  # absent or malformed
        return False


def _compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _find_snapshot(encoder: str) -> Path | None:
    path = _query_cache(encoder, _CONFIG)
    return Path(path).parent if isinstance(path, str) else None


def _query_cache(encoder: str, name: str) -> object:
    """Return a cached file's path, a sentinel if the repository lacks the file, or None."""
    from huggingface_hub import try_to_load_from_cache

    try:
        return try_to_load_from_cache(encoder, name, revision=PINNED_REVISIONS.get(encoder))
    except ValueError as error:
        raise make_encoder_error(encoder, "it is neither a directory nor a hub name.") from error
