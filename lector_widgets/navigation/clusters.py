"""The paper's topic model of a material: embeddings, UMAP, HDBSCAN and c-TF-IDF."""

import warnings
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.formatting import format_count
from lector_widgets.result_html import render_titled_html
from lector_widgets.topics.topics import Topics, validate_topics
from lector_widgets.validation import validate_integer

_MIN_CLUSTER_SIZE = 5
_UMAP_DIMENSIONS, _UMAP_NEIGHBORS = 5, 15  # BERTopic's settings for UMAP


@dataclass(frozen=True, repr=False, eq=False)
class PageClusters:
    """A material's page clusters, numbered from 1 in page order, from `page_clusters`.

    Attributes:
        members: Each page's cluster, missing for a blank page or an outlier.
        weights: The c-TF-IDF weights, as clusters × terms.
        mixes: Pages × clusters. A row sums to 1, unless the page shares no term with any cluster.
        formed: Whether at least two clusters were found. Otherwise each page is its own cluster.
    """

    members: "pd.Series[int]"
    weights: pd.DataFrame
    mixes: pd.DataFrame
    formed: bool

    def keywords(self, n: int = 10) -> pd.DataFrame:
        """List each cluster's highest-weighted terms.

        Args:
            n: The maximum number of terms per cluster.

        Returns:
            A table with `cluster`, `keyword` and `weight`.
        """
        cells = self.weights.melt(value_name="weight", ignore_index=False).reset_index()
        cells = cells[cells["weight"] > 0].sort_values(
            ["cluster", "weight"], ascending=[True, False]
        )
        return cells.groupby("cluster").head(validate_integer("n", n)).reset_index(drop=True)

    @property
    def table(self) -> pd.DataFrame:
        """A row per cluster, with its `pages` and its six top `keywords`."""
        pages = self.members.index.to_series().groupby(self.members).agg(list)
        keywords = self.keywords(6).groupby("cluster")["keyword"].agg(" · ".join)
        return pd.DataFrame({"pages": pages, "keywords": keywords})

    def __repr__(self) -> str:
        return f"<PageClusters: {self._format_headline()}>"

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            return render_titled_html(self._format_headline(), self.table.to_html(max_rows=12))

    def _format_headline(self) -> str:
        pages = format_count(len(self.members), "page")
        if not self.formed:
            return f"No clusters formed in {pages}, so each page with a topic stands for itself"
        unclustered = format_count(int(self.members.isna().sum()), "page")
        return f"{len(self.weights)} clusters in {pages}; {unclustered} in none"


def page_clusters(topics: Topics, material: str, random_state: int = 0) -> PageClusters:
    """Cluster a material's page embeddings by UMAP and HDBSCAN, and label them by c-TF-IDF.

    Args:
        topics: The result of `extract_topics`, by a method that uses an encoder.
        material: The deck's name.
        random_state: The seed of UMAP.

    Returns:
        The `PageClusters`.

    Raises:
        InputError: If `material` is unknown, or `topics` has no encoder.

    Example:
        >>> clusters = lw.page_clusters(topics, "week1")
        >>> clusters.keywords(5), clusters.mixes
    """
    counts = _count_terms(validate_topics(topics), material)
    vectors = topics.page_vectors(material)
    vectors = vectors[vectors.index.isin(counts.index[counts.any(axis=1)])]
    labels = _cluster_vectors(vectors.to_numpy(), random_state)
    formed = bool(labels.max(initial=-1) >= 1)  # with one cluster, all mixes are equal
    page_labels = pd.Series(labels if formed else np.arange(len(labels)), vectors.index)
    page_labels = page_labels[page_labels >= 0]
    members = pd.Series(pd.factorize(page_labels)[0] + 1, page_labels.index, name="cluster")

    cluster_counts = counts.loc[members.index].groupby(members).sum()
    idf = compute_class_idf(cluster_counts.to_numpy())
    weights = cluster_counts * idf
    # As in BERTopic, a page's cluster shares are proportional to the c-TF-IDF cosines.
    unit_vectors = weights.to_numpy() / np.linalg.norm(weights, axis=1, keepdims=True)
    cosines = pd.DataFrame((counts.to_numpy() * idf) @ unit_vectors.T, counts.index, weights.index)
    mixes = cosines.div(cosines.sum(axis=1), axis=0).fillna(0)
    return PageClusters(members.astype("Int64").reindex(counts.index), weights, mixes, formed)


def compute_class_idf(counts: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return each term's c-TF-IDF factor, from counts of clusters × terms."""
    # The paper's W = tf × log(1 + A / f).
    terms_per_cluster = counts.sum() / max(len(counts), 1)
    frequency = counts.sum(axis=0)
    return np.asarray(np.log1p(terms_per_cluster / frequency.clip(1)) * (frequency > 0))


def _count_terms(topics: Topics, material: str) -> pd.DataFrame:
    scores = topics.material_matrix(material).rename_axis(columns="keyword")
    counts = np.zeros(scores.shape)
    for row, page in enumerate(scores.index):
        terms = scores.columns.get_indexer(pd.Index(topics.mentions(material, page)["topic"]))
        counts[row] = np.bincount(terms[terms >= 0], minlength=scores.shape[1])
    return pd.DataFrame(counts, scores.index, scores.columns)


def _cluster_vectors(vectors: NDArray[np.float32], random_state: int) -> NDArray[np.intp]:
    """Return each page's cluster label from 0, or -1 for an outlier."""
    if len(vectors) < 2 * _MIN_CLUSTER_SIZE:
        return np.full(len(vectors), -1)
    return _run_umap_hdbscan(vectors.astype(np.float32).tobytes(), len(vectors), random_state)


@lru_cache(maxsize=64)  # an evaluation fits many times on the same pages
def _run_umap_hdbscan(vector_bytes: bytes, page_count: int, random_state: int) -> NDArray[np.intp]:
    from sklearn.cluster import HDBSCAN
    from umap import UMAP  # the import takes several seconds

    model = UMAP(
        n_components=_UMAP_DIMENSIONS,
        n_neighbors=min(_UMAP_NEIGHBORS, page_count - 1),
        min_dist=0.0,
        metric="cosine",
        init="pca",  # spectral initialization fails on few pages, and on duplicates
        random_state=random_state,
        n_jobs=1,
    )
    vectors = np.frombuffer(vector_bytes, np.float32).reshape(page_count, -1).copy()
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # about UMAP's defaults
        points = model.fit_transform(vectors)
    # UMAP returns NaN for a disconnected page, which HDBSCAN labels below -1.
    return np.asarray(HDBSCAN(_MIN_CLUSTER_SIZE, copy=True).fit_predict(points).clip(-1))
