"""The HTML representation of results in a notebook."""

from html import escape

import pandas as pd

# Notebooks right-align every cell, which does not suit a column of sentences.
_TEXT_COLUMN_STYLE = (
    "<style>.lector-prose table.dataframe :is(td, th):last-child {text-align: left}</style>"
)


class TextTable(pd.DataFrame):
    """A DataFrame whose last column holds sentences, which its HTML does not truncate."""

    def _repr_html_(self) -> str:
        return _wrap_html(
            self.to_html(max_rows=60, float_format="{:.3f}".format), has_text_column=True
        )


def render_result_html(
    verdict: str,
    notes: list[str],
    table: pd.DataFrame,
    max_rows: int = 16,
    *,
    has_text_column: bool = False,
) -> str:
    """Render `verdict`, then `table` unless it is empty, then `notes`."""
    rows = table.to_html(max_rows=max_rows, float_format="{:.2f}".format, na_rep="–")
    return render_titled_html(
        verdict, "" if table.empty else rows, notes, has_text_column=has_text_column
    )


def render_titled_html(
    headline: str, table: str, notes: list[str] | None = None, *, has_text_column: bool = False
) -> str:
    """Render `headline`, the HTML `table` and `notes`. A last column of text is left-aligned."""
    notes_html = f"<p>{'<br>'.join(map(escape, notes))}</p>" if notes else ""
    return _wrap_html(
        f"<p><b>{escape(headline)}</b></p>{table}{notes_html}", has_text_column=has_text_column
    )


def _wrap_html(html: str, *, has_text_column: bool) -> str:
    style, css_class = (_TEXT_COLUMN_STYLE, " lector-prose") if has_text_column else ("", "")
    return f'<div class="mathjax_ignore{css_class}">{style}{html}</div>'
