"""The objects that a PDF page paints, and the removal of invisible text.

Cheap tests of geometry and color show that most text is visible. Shapes have holes, masks and
blend modes, so the remaining candidates are rendered: text is visible if it changes the pixels.
"""

import ctypes
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from numpy.typing import NDArray

Rectangle = tuple[float, float, float, float]  # left, bottom, right, top, in PDF space
Region = tuple[slice, slice]  # the rows and columns of a bitmap

_WHITE = (255, 255, 255, 255)
_COLOR_TOLERANCE = 48  # text this close to its background in every channel may be invisible
_MIN_PIXEL_CHANGE = 12  # in a channel, for a pixel to count as changed
_MIN_VISIBLE_FRACTION = 0.25  # of its extent; a covering shape often leaves a sliver exposed
_MAX_SIMPLE_PATH_SEGMENTS = 24  # a rounded box has fewer, and the outline of a word has more
_RENDER_PIXELS = 640  # along the page's longer side
_MAX_LAYERS = 8
_MAX_PAIRS = 4_000_000  # of texts and shapes; beyond this only the largest shapes are tested


@dataclass(slots=True, eq=False)
class PageObject:
    """A PDFium page object, with its bounds on the page."""

    handle: Any
    object_type: int
    bounds: Rectangle
    is_clipped: bool  # partly or wholly
    is_unfilled: bool  # a path that is stroked but not filled


def read_page_objects(page: pdfium.PdfPage) -> list[PageObject]:
    """Return the objects of `page`, including those inside forms, in painting order."""
    return list(_iter_objects(page.raw, None, False))


def get_page_matrix(page: pdfium.PdfPage) -> pdfium.PdfMatrix:
    """Return the transform from PDF space to points from the top left of the displayed page."""
    left, bottom, right, top = page.get_bbox()
    by_rotation = {
        0: (1, 0, 0, -1, -left, top),
        90: (0, 1, 1, 0, -bottom, -left),
        180: (-1, 0, 0, 1, right, -bottom),
        270: (0, -1, -1, 0, top, right),
    }
    return pdfium.PdfMatrix(*by_rotation[page.get_rotation()])


def get_fill_color(handle: Any) -> tuple[int, int, int, int]:
    """Return the red, green, blue and alpha of the fill of the object `handle`."""
    red, green, blue, alpha = ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint(255)
    raw.FPDFPageObj_GetFillColor(handle, red, green, blue, alpha)
    return red.value, green.value, blue.value, alpha.value


def _compute_coverage(inner: list[PageObject], outer: list[PageObject]) -> NDArray[np.float32]:
    """Return the fraction of each `inner` object's bounds that is inside each `outer` object's."""
    a = np.array([item.bounds for item in inner], np.float32).reshape(-1, 1, 4)
    b = np.array([item.bounds for item in outer], np.float32).reshape(1, -1, 4)
    overlaps = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    fractions = overlaps.clip(0) / np.maximum(a[..., 2:] - a[..., :2], 1e-6)
    coverage: NDArray[np.float32] = fractions[..., 0] * fractions[..., 1]
    return coverage


def _intersect_rectangles(a: Rectangle, b: Rectangle) -> Rectangle:
    """Return the intersection of two rectangles."""
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def _compute_area(bounds: Rectangle) -> float:
    """Return the area of `bounds`, or 0 if it is empty."""
    return max(bounds[2] - bounds[0], 0) * max(bounds[3] - bounds[1], 0)


def _iter_objects(
    parent: Any, matrix: pdfium.PdfMatrix | None, in_clipped_form: bool
) -> Iterator[PageObject]:
    if matrix is None:
        count_objects, get_object = raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject
    else:
        count_objects, get_object = raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject
    left, bottom, right, top = (ctypes.c_float() for _ in range(4))
    fill, stroke = ctypes.c_int(), ctypes.c_int()
    for index in range(count_objects(parent)):
        handle = get_object(parent, index)
        object_type = raw.FPDFPageObj_GetType(handle)
        is_unfilled = False
        if object_type == raw.FPDF_PAGEOBJ_PATH:
            raw.FPDFPath_GetDrawMode(handle, fill, stroke)
            is_unfilled = not fill.value
        raw.FPDFPageObj_GetBounds(handle, left, bottom, right, top)
        bounds = left.value, bottom.value, right.value, top.value
        if object_type == raw.FPDF_PAGEOBJ_FORM:
            form_matrix = raw.FS_MATRIX()
            raw.FPDFPageObj_GetMatrix(handle, form_matrix)
            inner = pdfium.PdfMatrix.from_raw(form_matrix).multiply(matrix or pdfium.PdfMatrix())
            is_clipped = in_clipped_form or _exceeds_clip_path(handle, bounds)
            yield from _iter_objects(handle, inner, is_clipped)
        elif bounds[2] > bounds[0] and bounds[3] > bounds[1]:
            is_text = object_type == raw.FPDF_PAGEOBJ_TEXT
            is_clipped = is_text and (in_clipped_form or _exceeds_clip_path(handle, bounds))
            page_bounds = matrix.on_rect(*bounds) if matrix else bounds
            yield PageObject(handle, object_type, page_bounds, is_clipped, is_unfilled)


def _exceeds_clip_path(handle: Any, bounds: Rectangle) -> bool:
    """Return whether over 5% of `bounds` is outside the extent of one of its clipping paths."""
    clip, min_area = raw.FPDFPageObj_GetClipPath(handle), 0.95 * _compute_area(bounds)
    for path in range(raw.FPDFClipPath_CountPaths(clip)):
        x, y = ctypes.c_float(), ctypes.c_float()
        xs, ys = [], []
        for index in range(raw.FPDFClipPath_CountPathSegments(clip, path)):
            raw.FPDFPathSegment_GetPoint(raw.FPDFClipPath_GetPathSegment(clip, path, index), x, y)
            xs.append(x.value)
            ys.append(y.value)
        extent = (min(xs), min(ys), max(xs), max(ys)) if xs else None
        if extent and _compute_area(_intersect_rectangles(extent, bounds)) < min_area:
            return True
    return False


def remove_invisible_text(page: pdfium.PdfPage, objects: list[PageObject]) -> None:
    """Deactivate text that is covered, clipped, transparent or of its background's color."""
    texts = [item for item in objects if item.object_type == raw.FPDF_PAGEOBJ_TEXT]
    if not texts:
        return
    order = {item: index for index, item in enumerate(objects)}
    shapes = [item for item in objects if item.object_type != raw.FPDF_PAGEOBJ_TEXT]
    shapes = [shape for shape in shapes if not shape.is_unfilled]
    shapes.sort(key=lambda shape: -_compute_area(shape.bounds))
    shapes = sorted(shapes[: _MAX_PAIRS // len(texts)], key=order.__getitem__)

    overlaps: dict[PageObject, list[PageObject]] = {text: [] for text in texts}
    for row, column in np.argwhere(_compute_coverage(texts, shapes) > 0.5).tolist():
        overlaps[texts[row]].append(shapes[column])
    candidates = [
        text
        for text, stack in overlaps.items()
        if _is_possibly_invisible(text, stack, bool(stack) and order[stack[-1]] > order[text])
    ]
    if not candidates:
        return
    _set_active(candidates, False)
    visible = _find_visible_text(page, candidates)
    if not visible and len(candidates) == len(texts) and _is_scan(page, shapes):
        visible = candidates
    _set_active(visible, True)


def _is_possibly_invisible(text: PageObject, shapes: list[PageObject], is_covered: bool) -> bool:
    """Return whether `text` needs a rendering test. `shapes` overlap it, in painting order."""
    color = get_fill_color(text.handle)
    mode = raw.FPDFTextObj_GetTextRenderMode(text.handle)
    if color[3] < _COLOR_TOLERANCE or mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE:
        return not any(_is_transcript_target(text, shape) for shape in shapes)
    if is_covered or text.is_clipped:
        return True
    is_on_path = shapes and shapes[-1].object_type == raw.FPDF_PAGEOBJ_PATH
    background = get_fill_color(shapes[-1].handle) if is_on_path else _WHITE
    return all(abs(color[channel] - background[channel]) < _COLOR_TOLERANCE for channel in range(3))


def _is_transcript_target(text: PageObject, shape: PageObject) -> bool:
    """Return whether unpainted `text` may transcribe `shape`, as for OCR or Office's WordArt."""
    if shape.object_type == raw.FPDF_PAGEOBJ_PATH:
        is_tight = _compute_area(shape.bounds) < 1.5 * _compute_area(text.bounds)
        return is_tight or raw.FPDFPath_CountSegments(shape.handle) > _MAX_SIMPLE_PATH_SEGMENTS
    return bool(shape.object_type == raw.FPDF_PAGEOBJ_IMAGE)


def _is_scan(page: pdfium.PdfPage, shapes: list[PageObject]) -> bool:
    """Return whether an image fills `page`. Some OCR programs put their text behind it."""
    images = (shape for shape in shapes if shape.object_type == raw.FPDF_PAGEOBJ_IMAGE)
    min_area = 0.9 * _compute_area(page.get_bbox())
    return any(_compute_area(image.bounds) > min_area for image in images)


def _find_visible_text(page: pdfium.PdfPage, candidates: list[PageObject]) -> list[PageObject]:
    """Return the `candidates`, which must be inactive, that change the rendering of `page`."""
    scale = _RENDER_PIXELS / max(page.get_size())
    size = np.ceil(np.multiply(page.get_size(), scale)).astype(int)
    matrix = get_page_matrix(page)
    boxes = np.array([matrix.on_rect(*text.bounds) for text in candidates]) * scale
    boxes = np.hstack([np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])])
    boxes = np.nan_to_num(boxes).clip(0, np.tile(size, 2)).astype(int)
    corner = boxes[:, :2].min(0)
    extent = np.maximum(boxes[:, 2:].max(0) - corner, 1)
    boxes -= np.tile(corner, 2)
    regions = [np.s_[top:bottom, left:right] for left, top, right, bottom in boxes.tolist()]

    def render_region() -> NDArray[np.uint8]:
        with closing(pdfium.PdfBitmap.new_native(*extent.tolist(), raw.FPDFBitmap_BGRx)) as bitmap:
            bitmap.fill_rect(_WHITE, 0, 0, *extent.tolist())
            raw.FPDF_RenderPageBitmap(bitmap, page, *(-corner).tolist(), *size.tolist(), 0, 0)
            return np.array(bitmap.to_numpy())

    background = render_region()
    visible = []
    for layer in _group_disjoint_regions(regions, background.shape[:2]):
        _set_active([candidates[index] for index in layer], True)
        pixels = render_region()
        _set_active([candidates[index] for index in layer], False)
        difference = np.maximum(pixels, background) - np.minimum(pixels, background)
        mask = (difference > _MIN_PIXEL_CHANGE).view(np.uint32)[..., 0] > 0
        visible += [candidates[i] for i in layer if _has_visible_extent(mask[regions[i]])]
    return visible


def _group_disjoint_regions(regions: list[Region], shape: tuple[int, ...]) -> list[list[int]]:
    """Group the indices of `regions` into layers without overlaps, so a pixel has one source."""
    layers: list[list[int]] = [[] for _ in range(_MAX_LAYERS)]
    occupied = np.zeros((_MAX_LAYERS, *shape), bool)
    for index, region in enumerate(regions):
        available = (n for n in range(_MAX_LAYERS) if not _has_visible_extent(occupied[n][region]))
        layer = next(available, _MAX_LAYERS - 1)
        layers[layer].append(index)
        occupied[layer][region][1:-1, 1:-1] = True
    return [layer for layer in layers if layer]


def _has_visible_extent(mask: NDArray[np.bool_]) -> bool:
    """Return whether `mask` covers over `_MIN_VISIBLE_FRACTION` of both its rows and columns."""
    return all(mask.any(i).sum() > _MIN_VISIBLE_FRACTION * mask.shape[1 - i] for i in (0, 1))


def _set_active(texts: list[PageObject], is_active: bool) -> None:
    for text in texts:
        raw.FPDFPageObj_SetIsActive(text.handle, is_active)
