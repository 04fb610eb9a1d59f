"""The Python side of each widget: its traits, request handlers, HTML export and preview.

The TypedDicts of responses and traits match the interfaces in src/widgets/*/types.ts.
"""

from pathlib import Path

STATIC_DIRECTORY = Path(__file__).parents[1] / "static"

BUNDLE_NAMES = (
    "dashboard",
    "highlight-heatmap",
    "jump-map",
    "keyphrase-review",
    "latent-space",
    "learner-view",
    "reading-view",
    "risk-view",
    "slide-explorer",
)
"""The JavaScript and CSS bundle of each public widget. Importing the widgets takes seconds."""
