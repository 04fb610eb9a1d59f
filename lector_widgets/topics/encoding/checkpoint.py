"""Loads an encoder's tokenizer and weights, and verifies that they are complete and match.

transformers fills gaps without raising: a missing vocabulary becomes the special tokens alone,
and a missing tensor is initialised at random.
"""

import functools
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lector_widgets.topics.encoding import model_files
from lector_widgets.topics.encoding.model_files import DEFAULT_ENCODER as DEFAULT_ENCODER

ENCODER_LOCK = threading.RLock()
"""Held while an encoder is loaded, run or trained.

Tokenizers are stateful, and torch's default dtype, random generator and oneDNN flag are global.
"""

# Embedding tables are padded beyond the vocabulary, by a few percent at most.
_MIN_VOCABULARY_RATIO = 0.8
_PROBE_TOKEN_COUNT = 200
_RARE_CHARACTER = "\U00010000"
_LOCAL_ONLY: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}


@functools.lru_cache(maxsize=2)
def load_tokenizer(encoder: str, fingerprint: str) -> Any:
    """Load and verify a tokenizer, once for each `fingerprint` from `compute_fingerprint`."""
    with _open_checkpoint(encoder) as directory:
        from transformers import AutoTokenizer

        config = _load_config(directory)
        tokenizer = AutoTokenizer.from_pretrained(directory, **_LOCAL_ONLY)
        _validate_tokenizer(tokenizer, getattr(config, "vocab_size", tokenizer.vocab_size))
        return tokenizer


def load_model(encoder: str) -> Any:
    """Load and verify a model on the CPU, from safetensors alone: pickles can run code."""
    with _open_checkpoint(encoder) as directory:
        import torch
        from transformers import AutoModel

        model_files.validate_weight_files(directory)
        model, loading_info = AutoModel.from_pretrained(
            directory,
            config=_load_config(directory),
            use_safetensors=True,
            attn_implementation="eager",
            dtype=torch.float32,
            ignore_mismatched_sizes=True,  # reported below, by name
            output_loading_info=True,
            **_LOCAL_ONLY,
        )
        mismatched_keys = [key for key, *_ in loading_info["mismatched_keys"]]
        # Lector does not use the pooler's output, and AutoModel has no head.
        invalid_keys = sorted(
            key for key in [*loading_info["missing_keys"], *mismatched_keys] if "pooler" not in key
        )
        if invalid_keys:
            raise ValueError(
                f"its weights do not match config.json: {len(invalid_keys)} of "
                f"{len(model.state_dict())} tensors are missing, misnamed or of another shape, "
                f"such as {invalid_keys[0]}"
            )
        return model


def verify_encoder(encoder: str) -> None:
    """Raise `ModelError` unless the encoder's files match their checksums and load."""
    with _open_checkpoint(encoder) as directory:
        model_files.validate_checksums(directory)
    load_tokenizer(encoder, model_files.compute_fingerprint(encoder))
    load_model(encoder)


def _load_config(directory: Path) -> Any:
    from transformers import AutoConfig

    if not (directory / "config.json").is_file():
        raise ValueError("it has no config.json")
    return AutoConfig.from_pretrained(directory, **_LOCAL_ONLY)


def _validate_tokenizer(tokenizer: Any, embedding_count: int) -> None:
    token_count = len(tokenizer)
    if token_count < _MIN_VOCABULARY_RATIO * embedding_count:
        raise ValueError(
            f"its tokenizer has {token_count:,} tokens where config.json has {embedding_count:,}, "
            "so tokenizer.json or vocab.txt is missing, truncated or from another model"
        )
    if tokenizer.vocab_size > embedding_count:
        raise ValueError(
            f"its tokenizer has {token_count:,} tokens where config.json has {embedding_count:,}, "
            "so the two are from different models"
        )
    # A vocabulary loaded into the wrong tokenizer class cannot encode its own tokens.
    probe_ids = range(0, token_count, max(1, token_count // _PROBE_TOKEN_COUNT))
    probe_texts = re.findall(r"\w+", " ".join(tokenizer.decode([index]) for index in probe_ids))
    # This raises if the unknown token itself is not in the vocabulary.
    encodings = tokenizer([*probe_texts, _RARE_CHARACTER], add_special_tokens=False)["input_ids"]
    if sum(set(ids) <= {tokenizer.unk_token_id} for ids in encodings) > len(encodings) / 2:
        raise ValueError(
            "its tokenizer maps most words to the unknown token, so tokenizer_config.json is "
            "missing or from another model"
        )


@contextmanager
def _open_checkpoint(encoder: str) -> Iterator[Path]:
    """Yield the encoder's directory, and convert any failure to read it into a `ModelError`."""
    directory = model_files.locate_encoder(encoder)
    with ENCODER_LOCK, silence_transformers():
        try:
            yield directory
        except Exception as error:  # the tokenizer and weights libraries share no base class
            option = "" if encoder == DEFAULT_ENCODER else f" --encoder {encoder}"
            remedy = (
                "Copy the model's directory again, with all of its files."
                if model_files.is_local(encoder)
                else f"To download it again, run `lector fetch{option}` in a terminal."
            )
            raise model_files.make_encoder_error(encoder, error, remedy) from error


@contextmanager
def silence_transformers() -> Iterator[None]:
    """Hide transformers' progress bars and its reports on unused weights."""
    from transformers.utils import logging

    verbosity, had_progress_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if had_progress_bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_progress_bars:
            logging.enable_progress_bar()
