"""Domain adaptation of an encoder by masked language modeling on a course's slides."""

import os
import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lector_widgets.errors import InputError
from lector_widgets.progress import create_progress_bar
from lector_widgets.slides import Slides
from lector_widgets.topics.encoding import checkpoint
from lector_widgets.topics.encoding.devices import run_on_device
from lector_widgets.topics.encoding.encoder import (
    WindowSplitter,
    create_batches,
    get_window_length,
    pad_batch,
)
from lector_widgets.topics.encoding.model_files import DEFAULT_ENCODER, compute_fingerprint

MASK_PROBABILITY = 0.15
HEAD_LEARNING_RATE = 1e-3
_WARMUP_FRACTION = 0.2  # of the steps; the encoder's learning rate rises while the head adapts


def adapt_encoder(
    slides: Slides,
    folder: str | os.PathLike[str],
    *,
    encoder: str | os.PathLike[str] = DEFAULT_ENCODER,
    epochs: int = 2,
    learning_rate: float = 5e-5,
    device: str | None = None,
    random_state: int = 0,
) -> Path:
    """Fine-tune an encoder on slides by masked language modelling, and save it.

    Args:
        slides: The result of `read_slides`.
        folder: The output directory, which must be new or empty.
        encoder: The Hugging Face name or the directory of the model to start from.
        epochs: The number of passes over the slides, at least 1.
        learning_rate: The encoder's peak learning rate.
        device: A torch device such as `"cpu"` or `"cuda:1"`. By default, a GPU if one can run the
            encoder, and otherwise the CPU.
        random_state: The seed of the batch order and the masking.

    Returns:
        The output directory, to pass as `encoder` to `extract_topics`.

    Raises:
        InputError: If `folder` is not empty, the slides have no text, or the encoder has no mask
            token.
        ModelError: If the encoder cannot be loaded.

    Example:
        >>> folder = lw.adapt_encoder(slides, "my-encoder")
        >>> topics = lw.extract_topics(slides, encoder=folder)
    """
    folder = Path(folder).expanduser()
    encoder_name = os.path.expanduser(encoder)  # noqa: PTH111  # Path alters a hub name's slash
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use. Name a new directory, or pass this one as encoder=.")
    if epochs < 1:
        raise InputError(f"epochs must be at least 1, not {epochs}.")
    tokenizer = checkpoint.load_tokenizer(encoder_name, compute_fingerprint(encoder_name))
    if tokenizer.mask_token_id is None:
        raise InputError(f"encoder={encoder_name!r} has no mask token. Choose a BERT-like model.")
    texts = dict.fromkeys(s.text.strip() for deck in slides.decks.values() for s in deck.slides)

    def train_model(torch_device: Any) -> Any:
        model = checkpoint.load_model(encoder_name).to(torch_device)
        splitter = WindowSplitter(tokenizer, get_window_length(model, tokenizer))
        windows = [
            window.ids
            for text in filter(None, texts)
            for window in splitter.split(text, np.array([[0, len(text)]]))
        ]
        if not windows:
            raise InputError("The slides contain no text to train on. See slides.problems.")
        rng = random.Random(random_state)
        batches = list(create_batches(sorted(windows, key=len, reverse=True), len, model))
        schedule = [batch for _ in range(epochs) for batch in rng.sample(batches, len(batches))]
        with _seed_torch(torch_device, random_state):
            _train_masked_lm(model, tokenizer, schedule, learning_rate)
        return model.cpu()

    folder.parent.mkdir(parents=True, exist_ok=True)
    # Created first, so that an unwritable output directory raises before training.
    with tempfile.TemporaryDirectory(dir=folder.parent) as temp_directory, checkpoint.ENCODER_LOCK:
        model = run_on_device(device, train_model)
        temp_path = Path(temp_directory, "encoder")
        with checkpoint.silence_transformers():
            model.save_pretrained(temp_path)
            tokenizer.save_pretrained(temp_path)
        if folder.exists():
            folder.rmdir()
        temp_path.rename(folder)
    return folder


@contextmanager
def _seed_torch(device: Any, seed: int) -> Iterator[None]:
    """Seed torch's global generators, and restore them on exit."""
    import torch

    # By default fork_rng initialises every visible GPU, which fails if one is unusable.
    is_cpu = device.type == "cpu"
    with torch.random.fork_rng([] if is_cpu else [device], device_type=device.type):
        (torch.default_generator.manual_seed if is_cpu else torch.manual_seed)(seed)
        yield


def _train_masked_lm(
    model: Any, tokenizer: Any, batches: list[list[list[int]]], peak_rate: float
) -> list[float]:
    """Train `model` in place, and return the loss of each step.

    Sentence encoders have no language modeling head, so a new one is trained. Its output vocabulary
    is the course's tokens, with frozen embeddings, at a hundredth of the cost of the full one.
    """
    import torch
    from torch import nn

    embeddings = model.get_input_embeddings().weight.requires_grad_(False)
    used_ids = {token_id for batch in batches for ids in batch for token_id in ids}
    vocabulary = torch.tensor(sorted(used_ids), device=model.device)
    special_ids = torch.tensor(tokenizer.all_special_ids, device=model.device)
    embedding_size = embeddings.shape[1]
    head = nn.Sequential(
        nn.Linear(model.config.hidden_size, embedding_size),
        nn.GELU(),
        nn.LayerNorm(embedding_size),
        nn.Linear(embedding_size, len(vocabulary)),
    ).to(model.device)
    head[3].weight = nn.Parameter(embeddings[vocabulary].clone(), requires_grad=False)
    encoder_group = {"params": model.parameters(), "lr": peak_rate}
    head_group = {"params": head.parameters(), "lr": HEAD_LEARNING_RATE}
    optimizer = torch.optim.AdamW([encoder_group, head_group])

    losses = []
    model.train()
    with create_progress_bar(len(batches), "Adapting the encoder", "batch") as bar:
        for step, batch in enumerate(batches):
            progress = (step + 0.5) / len(batches)
            scale = min(progress / _WARMUP_FRACTION, (1 - progress) / (1 - _WARMUP_FRACTION))
            optimizer.param_groups[0]["lr"] = peak_rate * scale
            ids, mask = pad_batch(model, batch)
            draws = torch.rand(ids.shape, device=model.device)
            is_target = mask.bool() & ~torch.isin(ids, special_ids) & (draws < MASK_PROBABILITY)
            if is_target.any():
                # As in BERT, 80% of the targets are masked, 10% replaced and 10% unchanged.
                random_ids = vocabulary[torch.randint_like(ids, len(vocabulary))]
                is_replaced = is_target & (draws < 0.9 * MASK_PROBABILITY)
                input_ids = torch.where(is_replaced, random_ids, ids)
                input_ids[is_target & (draws < 0.8 * MASK_PROBABILITY)] = tokenizer.mask_token_id
                output = model(input_ids=input_ids, attention_mask=mask)
                targets = torch.searchsorted(vocabulary, ids[is_target])
                loss = nn.functional.cross_entropy(
                    head(output.last_hidden_state[is_target]), targets
                )
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(model.parameters(), 1.0)
                optimizer.step()
                losses.append(loss.item())
                bar.set_postfix(loss=f"{losses[-1]:.2f}", refresh=False)
            bar.update()
    return losses
