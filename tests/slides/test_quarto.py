import pytest

from lector_widgets.errors import InputError
from lector_widgets.slides import read_slides
from tests.slides.document_builder import read_texts, write_text

CHUNKS = """
## Fit

```{r}
default_chunk()
```

```{r shown, echo=TRUE}
# A comment, not a heading
```

```{python}
#| echo: true
#| include: false
excluded_chunk()
```

```r
plain_block()
```
"""


def test_quarto_deck_omits_notes_and_hidden_content(tmp_path):
    source = """---
title: "Regression: part 1"
format:
  revealjs:
    footer: Statistics
---

# Models

## Residuals {background-color="white"}

A [residual]{.underline} is `r mean(x)` in `lm()` [@fisher, p. 2]. {{< fa star >}}

. . .

:::: {.columns}
::: {.notes}
::: {.column}
Nested note
:::
Still a note
:::
::: callout-note
## Careful
Note: check it. <!-- a comment -->
:::
::::

::: {.content-hidden when-format="html"}
For print
:::

::: {.content-visible when-profile="solutions"}
The answer
:::

## Spare {visibility="hidden"}

---

![](plot.png){width=50%}
The set {a, b}
"""
    path = write_text(tmp_path / "a.qmd", source)
    assert read_texts(path) == [
        ("Regression: part 1", ""),
        ("Models", ""),
        ("Residuals", "A residual is in lm().\nCareful\nNote: check it."),
        ("", "The set {a, b}"),
    ]
    assert read_slides(path).decks["a"].hidden_slides == (4,)
    assert read_texts(write_text(tmp_path / "b.qmd", source.replace("\n", " \r\n"))) == read_texts(
        path
    )


@pytest.mark.parametrize(
    ("name", "front_matter", "is_echoed"),
    [
        ("a.qmd", "format: revealjs", False),
        ("a.qmd", "format: revealjs\nexecute:\n  echo: true", True),
        ("a.qmd", "format: html", True),
        ("a.qmd", "format:\n  html:\n    echo: false\n  revealjs: default", False),
        ("a.Rmd", "output: ioslides_presentation\ndate: !r Sys.Date()", True),
        ("a.Rmd", "output: html_document", True),
    ],
)
def test_chunk_is_shown_as_its_format_and_options_say(tmp_path, name, front_matter, is_echoed):
    path = write_text(tmp_path / name, f"---\n{front_matter}\n---\n{CHUNKS}")
    body = "default_chunk()\n" * is_echoed + "# A comment, not a heading\nplain_block()"
    assert read_texts(path) == [("Fit", body)]


def test_setup_chunk_sets_the_default_of_later_chunks_and_never_runs(tmp_path):
    setup = "```{r setup, include=FALSE}\nknitr::opts_chunk$set(fig.dim = c(4, 3), echo = F)\n```\n"
    marker = f"```{{python}}\nopen({str(tmp_path / 'ran')!r}, 'w')\n```\n"
    path = write_text(tmp_path / "a.Rmd", setup + CHUNKS + marker)
    assert read_texts(path) == [("Fit", "# A comment, not a heading\nplain_block()")]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("output", "titles"),
    [
        ("beamer_presentation", ["One", "Two"]),
        ("\n  beamer_presentation:\n    slide_level: 2", ["One", "Detail", "Two"]),
    ],
)
def test_slide_level_is_set_or_inferred(tmp_path, output, titles):
    source = f"---\noutput: {output}\n---\n# One\n\nText\n\n## Detail\n\nMore\n\n# Two\n"
    assert [title for title, _ in read_texts(write_text(tmp_path / "a.Rmd", source))] == titles


def test_xaringan_deck_omits_templates_properties_and_notes(tmp_path):
    source = """---
title: Trees
output: xaringan::moon_reader
---
layout: true
Footer
---
class: center, middle
# Roots
.pull-left[x[1] is **first**]

--

Second step
???
Speak slowly
---
# Leaves
"""
    expected = [("Trees", ""), ("Roots", "x[1] is first\nSecond step"), ("Leaves", "")]
    assert read_texts(write_text(tmp_path / "a.Rmd", source)) == expected


def test_included_file_is_reported_and_not_opened(tmp_path):
    write_text(tmp_path / "_part.qmd", "# Included")
    write_text(tmp_path / "a.qmd", "# Cells {#sec-cells .unnumbered}\n\n{{< include _part.qmd >}}")
    slides = read_slides(tmp_path)
    assert slides.table[["material", "title", "body"]].to_numpy().tolist() == [["a", "Cells", ""]]
    assert "includes from '_part.qmd' is left out" in slides.problems.cause[0]


def test_invalid_front_matter_raises(tmp_path):
    with pytest.raises(InputError, match="front matter that is not valid YAML"):
        read_slides(write_text(tmp_path / "a.qmd", "---\ntitle: a: b\n---\n# Cells"))
