"""Optical character recognition (OCR) of page images, which requires the `ocr` extra."""

from lector_widgets.slides.ocr.engine import INSTALL_HINT, get_installed_version

__all__ = ["INSTALL_HINT", "get_installed_version"]
