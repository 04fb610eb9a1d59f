"""Rows of boxes and trees, written as text in a deck. A leading * highlights a box or node."""

import json
import shlex

from .svg import render_svg, render_tag

Tree = str | list["Tree"] | None
PREFIXES = {"*": "box marked", "~": "box faded", "#": "label"}
SYMBOLS = {"_": "box", "→": "arrow", "←": "arrow back"}
LEVEL_HEIGHT = 84
MAX_HEIGHT = 370


def draw_cells(text: str) -> str:
    """Draw a row for each line of words; see `PREFIXES` and `SYMBOLS` for the special ones."""
    rows = [shlex.split(line) for line in text.splitlines()]
    boxes = "".join(f'<div class="row">{"".join(map(_draw_cell, row))}</div>' for row in rows)
    return f'<div class="cells" style="--columns: {max(map(len, rows))}">{boxes}</div>'


def _draw_cell(word: str) -> str:
    if word in SYMBOLS:
        return render_tag("span", SYMBOLS[word])
    if word[0] in PREFIXES:
        return render_tag("span", PREFIXES[word[0]], word[1:])
    return render_tag("span", "box", word)


def draw_trees(text: str) -> str:
    """Draw a tree for each line of JSON, `[label, child, ...]`, with null for a missing child."""
    lines = text.splitlines()
    return "".join(_draw_tree(json.loads(line), 1.3 if len(lines) == 1 else 1) for line in lines)


def _draw_tree(root: Tree, zoom: float) -> str:
    nodes: list[str] = []
    edges: list[str] = []
    width = height = 0.0

    def lay_out_subtree(tree: Tree, y: float) -> float:
        """Lay out leaves left to right, center parents over children, and return the x."""
        nonlocal width, height
        label, *children = tree if isinstance(tree, list) else [tree]
        text = str(label or "").removeprefix("*")
        node_width = max(56, 12 * len(text) + 32)
        child_xs = [lay_out_subtree(child, y + LEVEL_HEIGHT) for child in children]
        x = sum(child_xs) / len(child_xs) if child_xs else width + node_width / 2 + 14
        width += 0 if child_xs else node_width + 28
        height = max(height, y + 32)
        for child, child_x in zip(children, child_xs, strict=True):
            if child:
                edges.append(
                    render_tag("line", "axis", x1=x, y1=y, x2=child_x, y2=y + LEVEL_HEIGHT)
                )
        if label:
            style = "node" if label == text else "node marked"
            nodes.append(
                render_tag(
                    "rect",
                    style,
                    x=x - node_width / 2,
                    y=y - 28,
                    width=node_width,
                    height=56,
                    rx=28,
                )
            )
            nodes.append(render_tag("text", "key", text, x=x, y=y))
        return x

    lay_out_subtree(root, 32)
    return render_svg(width, height, edges + nodes, min(zoom, MAX_HEIGHT / height))
