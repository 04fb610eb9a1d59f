"""R₁, the similarity between the pages of a material."""

import numpy as np
import pandas as pd

from lector_widgets.errors import InputError
from lector_widgets.navigation.clusters import page_clusters
from lector_widgets.topics.topics import Topics, validate_topics


def page_similarity(topics: Topics, material: str, method: str = "lector") -> pd.DataFrame:
    """Compute the cosine similarity of every pair of pages in a material.

    Args:
        topics: The result of `extract_topics`.
        material: The deck's name.
        method: `"lector"` compares topic scores, weighted by each topic's rarity. `"paper"`
            compares the `mixes` of `page_clusters`, and needs topics with an encoder.

    Returns:
        A table of pages × pages, from 0 to 1. A page with no topic has similarity 0 to all others.

    Example:
        >>> lw.page_similarity(topics, "week1").loc[12].nlargest(4)
    """
    if method == "lector":
        scores = validate_topics(topics).material_matrix(material).clip(lower=0)
        # IDF downweights the material's overall subject, which is on most of its pages.
        idf = np.log1p(len(scores) / np.count_nonzero(scores, axis=0).clip(1))
        return _compute_cosines(scores * idf)
    if method == "paper":
        return _compute_cosines(page_clusters(topics, material).mixes)
    raise InputError(f"method must be 'lector' or 'paper', not {method!r}.")


def _compute_cosines(pages: pd.DataFrame) -> pd.DataFrame:
    vectors = pages.to_numpy(float)
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    unit_vectors = vectors / np.where(norms > 0, norms, 1)
    cosines = (unit_vectors @ unit_vectors.T).clip(0, 1)
    np.fill_diagonal(cosines, 1)
    return pd.DataFrame(cosines, pages.index, pages.index)
