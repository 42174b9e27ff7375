"""How well topic shares sort documents into their labels."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from supertopics.core.arrays import Array
from supertopics.core.errors import InputError


def cluster_scores(
    shares: Array,
    labels: Any,
    *,
    method: Literal["top", "kmeans"] = "top",
    n_clusters: int = 20,
    random_state: int = 0,
) -> dict[str, float]:
    """Cluster documents by their topics, and score the clusters against the labels.

    Parameters
    ----------
    shares : (documents, topics)
    labels : (documents,) one label each; documents with None or NaN are left out
    method : "top" clusters by the largest topic, "kmeans" by k-means on the shares
    n_clusters, random_state : for k-means

    Returns
    -------
    The adjusted Rand index `ari`, `purity` and normalised mutual information `nmi`.
    """
    if method not in ("top", "kmeans"):
        raise InputError(f"method must be 'top' or 'kmeans'; got {method!r}.")
    shares, codes = np.asarray(shares), pd.factorize(pd.Series(list(labels)))[0]
    if shares.ndim != 2 or len(shares) != len(codes):
        raise InputError(
            f"shares must have one row for each of the {len(codes)} labels; "
            f"got the shape {shares.shape}."
        )
    shares, codes = shares[codes >= 0], codes[codes >= 0]
    if len(codes) == 0:
        raise InputError("No document has a label, so there is nothing to score against.")
    if method == "top":
        clusters = shares.argmax(axis=1)
    else:
        n_clusters = min(n_clusters, len(np.unique(shares, axis=0)))
        clusters = KMeans(n_clusters, n_init=10, random_state=random_state).fit_predict(shares)
    return {
        "ari": float(adjusted_rand_score(codes, clusters)),
        "purity": float(contingency_matrix(codes, clusters).max(axis=0).sum() / len(codes)),
        "nmi": float(normalized_mutual_info_score(codes, clusters)),
    }
