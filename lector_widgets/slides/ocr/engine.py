"""A wrapper of RapidOCR that runs offline, with the models in its wheel."""

import functools
import os
import threading
from importlib import metadata, resources
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from PIL.Image import Image

INSTALL_HINT = 'pip install ".[ocr]"'
IMAGE_SIDE_PIXELS = 1600  # pixels along a page's longer side; with fewer, ブ is read as プ

_ENGINE_LOCK = threading.Lock()  # each call mutates the engine's settings


class OcrLine(NamedTuple):
    """One recognized line of text. Coordinates are in pixels."""

    text: str
    confidence: float
    corners: list[list[float]]  # clockwise from the top left
    centers: list[list[float]]  # of each character but the spaces


def get_installed_version() -> str | None:
    """Return the engine's version, or None without the extra."""
    installed = find_spec("rapidocr") and find_spec("onnxruntime")
    return metadata.version("rapidocr") if installed else None


def recognize_lines(image: "Image") -> list[OcrLine]:
    """Return the lines of text in the RGB `image`, from top to bottom."""
    import numpy as np

    with _ENGINE_LOCK:
        result = _load_engine()(image, return_word_box=True, return_single_char_box=True)
    if not getattr(result, "txts", None):
        return []
    return [
        OcrLine(text, float(score), box.tolist(), [np.mean(c[2], 0).tolist() for c in characters])
        for text, score, box, characters in zip(
            result.txts, result.scores, result.boxes, result.word_results, strict=False
        )
    ]


@functools.cache
def _load_engine() -> Any:
    # ONNX Runtime sends telemetry to Microsoft unless this is set before it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from rapidocr import RapidOCR

    # Given no paths, RapidOCR downloads any model that it finds missing or changed.
    models = resources.files("rapidocr") / "models"
    return RapidOCR(
        params={
            "Det.model_path": str(models / "PP-OCRv6_det_small.onnx"),
            "Rec.model_path": str(models / "PP-OCRv6_rec_small.onnx"),
            "Det.limit_type": "max",
            "Det.limit_side_len": 960,  # detection runs on a downscaled copy, which is faster
            "Rec.rec_batch_num": 1,  # a batch pads every line to its longest
            "Global.use_cls": False,  # slides are never upside down
            "Global.log_level": "error",
        }
    )
