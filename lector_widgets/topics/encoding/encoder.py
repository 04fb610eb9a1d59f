"""Runs a transformer over windows of text, and pools its token outputs into word outputs."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from lector_widgets.topics.encoding import checkpoint
from lector_widgets.topics.encoding.devices import run_on_device
from lector_widgets.topics.encoding.model_files import make_encoder_error

T = TypeVar("T")
Spans = NDArray[np.integer[Any]]
"""The (start, end) character offsets of words or tokens, one per row, in text order."""
Texts = Sequence[tuple[str, Spans]]  # each with its word spans
_Floats = NDArray[np.float32]
_OnProgress = Callable[[float], object]


MAX_WINDOW_TOKENS = 512
CPU_BATCH_TOKENS = 1024
GPU_BATCH_TOKENS = 4096


class Window(NamedTuple):
    """Token ids, special tokens included, and the fraction of each token in each of `words`."""

    ids: list[int]
    words: slice
    overlaps: _Floats  # words × tokens


class WindowSplitter:
    """Splits texts into windows of at most `max_length` tokens."""

    def __init__(self, tokenizer: Any, max_length: int) -> None:
        self._tokenizer = tokenizer
        content_ids, all_ids = self._get_ids("a"), tokenizer("a")["input_ids"]
        prefix_length = all_ids.index(content_ids[0])
        self._prefix = all_ids[:prefix_length]
        self._suffix = all_ids[prefix_length + len(content_ids) :]
        self._capacity = max_length - len(all_ids) + len(content_ids)

    def split(self, text: str, words: Spans) -> Iterator[Window]:
        """Yield windows of near-equal length that together contain every token of `text`."""
        if not len(words):
            return
        ids, token_spans = self._tokenize_with_spans(text, words)
        window_count = math.ceil(len(ids) / self._capacity)
        for start, stop in pairwise(np.linspace(0, len(ids), window_count + 1).round().astype(int)):
            spans = token_spans[start:stop]
            first = np.searchsorted(words[:, 1], spans[:, 0].min(), "right")
            word_slice = slice(first, np.searchsorted(words[:, 0], spans[:, 1].max()))
            padding = [(0, 0), (len(self._prefix), len(self._suffix))]
            overlaps = np.pad(_compute_overlaps(words[word_slice], spans), padding)
            yield Window([*self._prefix, *ids[start:stop], *self._suffix], word_slice, overlaps)

    def _tokenize_with_spans(self, text: str, words: Spans) -> tuple[list[int], Spans]:
        if self._tokenizer.is_fast:
            encoding = self._tokenize(text, return_offsets_mapping=True)
            return encoding["input_ids"], np.array(encoding["offset_mapping"]).reshape(-1, 2)
        # Japanese BERT returns no offsets, so each word and each gap is tokenized separately.
        segments = pairwise([0, *words.ravel().tolist(), len(text)])
        tokens = [(token, span) for span in segments for token in self._get_ids(text[slice(*span)])]
        return [token for token, _ in tokens], np.array([span for _, span in tokens]).reshape(-1, 2)

    def _get_ids(self, text: str) -> list[int]:
        return list(self._tokenize(text)["input_ids"]) if text.strip() else []

    def _tokenize(self, text: str, **options: bool) -> Any:
        return self._tokenizer(text, add_special_tokens=False, verbose=False, **options)


def _compute_overlaps(words: Spans, tokens: Spans) -> _Floats:
    """Divide each token among the words that it overlaps; Japanese tokens often span two."""
    overlap = np.minimum(words[:, 1:], tokens[:, 1]) - np.maximum(words[:, :1], tokens[:, 0])
    overlap = overlap.clip(0).astype(np.float32)
    return np.asarray(overlap / overlap.sum(0).clip(1))


class EncodedText(NamedTuple):
    """The vector of each word of a text, and the attention that it receives."""

    vectors: _Floats
    attention: _Floats  # received from all other words: the inner sum of equation 10


class Encoder(NamedTuple):
    """A lazily loaded model: its name, fingerprint, fraction of layers to run, and device."""

    name: str
    fingerprint: str
    depth: float
    device: str | None

    def encode(self, texts: Texts, on_progress: _OnProgress = lambda _: None) -> list[EncodedText]:
        """Encode (text, word spans) pairs, passing each batch's share of work to `on_progress`."""
        with checkpoint.ENCODER_LOCK:
            return run_on_device(self.device, functools.partial(self._encode, texts, on_progress))

    def load(self) -> None:
        """Load the model ahead of `encode`, or raise `ModelError`."""
        with checkpoint.ENCODER_LOCK:
            run_on_device(self.device, self._load)

    def _encode(self, texts: Texts, on_progress: _OnProgress, device: Any) -> list[EncodedText]:
        model, splitter = self._load(device)
        windows = [(i, window) for i, text in enumerate(texts) for window in splitter.split(*text)]
        windows.sort(key=lambda item: -len(item[1].ids))
        total_tokens = sum(len(window.ids) for _, window in windows)

        token_counts = [np.zeros(len(words), np.float32) for _, words in texts]
        for i, window in windows:
            token_counts[i][window.words] += window.overlaps.sum(1)
        hidden_size = model.config.hidden_size
        results = [
            EncodedText(np.zeros((len(counts), hidden_size), np.float32), np.zeros_like(counts))
            for counts in token_counts
        ]

        for batch in create_batches(windows, lambda item: len(item[1].ids), model):
            outputs = _run_model(model, [window.ids for _, window in batch])
            for (i, window), vectors, attention in zip(batch, *outputs, strict=True):
                _accumulate_window(results[i], window, token_counts[i], vectors, attention)
            on_progress(sum(len(window.ids) for _, window in batch) / total_tokens)
        if not all(np.isfinite(result.vectors).all() for result in results):
            cause = "its output contains NaN or infinity, so its weights are corrupt."
            raise make_encoder_error(self.name, cause)
        return results

    @functools.lru_cache(maxsize=2)  # noqa: B019  # the retained `self` is a small tuple
    def _load(self, device: Any) -> tuple[Any, WindowSplitter]:
        """Return the model, truncated to `depth`, and its window splitter."""
        import torch

        tokenizer = checkpoint.load_tokenizer(self.name, self.fingerprint)
        model = checkpoint.load_model(self.name)
        layer_count = model.config.num_hidden_layers
        for module in model.modules():
            if isinstance(module, torch.nn.ModuleList) and len(module) == layer_count:
                del module[math.ceil(layer_count * self.depth) :]
                break
        splitter = WindowSplitter(tokenizer, get_window_length(model, tokenizer))
        return model.to(device).eval(), splitter


def get_window_length(model: Any, tokenizer: Any) -> int:
    """Return the model's maximum sequence length. RoBERTa reserves two of its positions."""
    max_positions = getattr(model.config, "max_position_embeddings", math.inf) - 2
    return int(min(MAX_WINDOW_TOKENS, tokenizer.model_max_length, max_positions))


def create_batches(items: list[T], get_length: Callable[[T], int], model: Any) -> Iterator[list[T]]:
    """Batch `items`, which must be sorted by descending length to minimize padding."""
    max_tokens = CPU_BATCH_TOKENS if model.device.type == "cpu" else GPU_BATCH_TOKENS
    start = 0
    while start < len(items):
        stop = start + max(1, max_tokens // get_length(items[start]))
        yield items[start:stop]
        start = stop


def pad_batch(model: Any, batch: list[list[int]]) -> tuple[Any, Any]:
    """Return a batch's padded token ids and attention mask, on the model's device."""
    import torch

    length, pad_id = len(batch[0]), model.config.pad_token_id or 0
    ids = torch.tensor([row + [pad_id] * (length - len(row)) for row in batch])
    mask = torch.arange(length) < torch.tensor([len(row) for row in batch])[:, None]
    return ids.to(model.device), mask.long().to(model.device)


def _run_model(model: Any, batch: list[list[int]]) -> tuple[_Floats, _Floats]:
    """Return the last layer's vectors, and its attention averaged over the heads."""
    import torch

    ids, mask = pad_batch(model, batch)
    with torch.inference_mode(), _disable_onednn():
        output = model(input_ids=ids, attention_mask=mask, output_attentions=True)
    return output.last_hidden_state.cpu().numpy(), output.attentions[-1].mean(1).cpu().numpy()


@contextmanager
def _disable_onednn() -> Iterator[None]:
    """Disable oneDNN, which is no faster here and fragments memory with a plan per batch shape."""
    import torch

    onednn: Any = torch.backends.mkldnn
    was_enabled, onednn.enabled = onednn.enabled, False
    try:
        yield
    finally:
        onednn.enabled = was_enabled


def _accumulate_window(
    result: EncodedText, window: Window, token_counts: _Floats, vectors: _Floats, attention: _Floats
) -> None:
    """Add a window to `result`. Attention is summed over target tokens, averaged over sources."""
    import torch  # its matrix products use the model's thread pool; NumPy's would contend with it

    length, counts = len(window.ids), torch.from_numpy(token_counts[window.words])
    sum_pooling = torch.from_numpy(window.overlaps)
    mean_pooling = sum_pooling / counts.clamp(min=1e-9)[:, None]
    word_attention = mean_pooling @ torch.from_numpy(attention[:length, :length]) @ sum_pooling.T
    result.vectors[window.words] += (mean_pooling @ torch.from_numpy(vectors[:length])).numpy()
    result.attention[window.words] += word_attention.fill_diagonal_(0).sum(0).numpy()
