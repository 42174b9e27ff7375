"""One fitted model's measures on a paper corpus's test documents."""

from typing import Any

import numpy as np
from scipy import sparse

import supertopics as st
from benchmarks.common import PaperCorpus
from supertopics.core.arrays import Array
from supertopics.evaluation import cluster_scores, entropy, npmi, polarity, topic_diversity

# With fewer test entries (Yahoo), words that belong together seldom meet there and score -1.
_ENTRIES_FOR_COHERENCE = 200_000


def measure(model: Any, corpus: PaperCorpus) -> dict[str, Any]:
    truth = corpus.test_labels
    reference = corpus.test
    if reference.nnz < _ENTRIES_FOR_COHERENCE:
        reference = sparse.vstack([corpus.train, corpus.test], format="csr")
    shares = model.transform(corpus.test)
    measures: dict[str, Any] = {
        "diversity": topic_diversity(model.topic_word_),
        "npmi": float(npmi(model.topic_word_, reference).mean()),
    }
    measures["quality"] = measures["diversity"] * measures["npmi"]
    for method in ("top", "kmeans"):
        scores = cluster_scores(shares, truth, method=method)
        measures |= {f"{method}_{name}": value for name, value in scores.items()}
    if hasattr(model, "predict"):
        measures["accuracy"] = measures["alone_accuracy"] = model.score(corpus.test, truth)
        measures["alone_purity"] = measures["top_purity"]
    if isinstance(model, st.LANTM):
        measures |= _alignment(model)
        if model.label_inference != "elbo":
            measures["calibration_error"] = _calibration_error(
                model.predict_proba(corpus.test), truth
            )
            model.set_params(label_inference="elbo")
            measures["alone_accuracy"] = model.score(corpus.test, truth)
            measures["alone_purity"] = cluster_scores(model.transform(corpus.test), truth)["purity"]
    return measures


def _alignment(model: Any) -> dict[str, Any]:
    polarities = polarity(model.label_topic_, model.label_shares_)
    return {
        "entropy": entropy(model.label_topic_),
        "polar_topics": int((polarities >= 0.3).sum()),
        "neutral_topics": int((polarities <= 0.05).sum()),
        "label_topic": model.label_topic_.tolist(),
        "epochs": len(model.history_),
        "sinkhorn_steps": [epoch.get("sinkhorn_steps") for epoch in model.history_],
    }


def _calibration_error(probabilities: Array, truth: Array) -> float:
    """The mean gap between confidence and accuracy, over ten equally full bins."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bins = np.array_split(np.argsort(confidence), 10)
    return float(np.mean([abs(confidence[rows].mean() - right[rows].mean()) for rows in bins]))
