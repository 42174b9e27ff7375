"""Small corpora whose topics are known."""

import numpy as np
import pandas as pd
from scipy import sparse

THEMES = {
    "billing": "invoice refund charge payment receipt fee overcharged statement credit balance",
    "shipping": "parcel courier delivery tracking warehouse delayed package driver postcode depot",
    "software": "crash update install password browser server bug screen login download",
}
COMMON = ["customer", "week", "email", "team", "help", "phone", "order", "account", "today"]


def planted_counts(n_documents=300, n_topics=6, n_labels=3, length=40, seed=0, words_per_topic=20):
    """Counts, labels and the true topics. Topic k belongs to label k % n_labels."""
    rng = np.random.default_rng(seed)
    topics = np.kron(np.eye(n_topics), np.ones(words_per_topic)) + 0.005
    topics /= topics.sum(axis=1, keepdims=True)
    main = rng.integers(n_topics, size=n_documents)
    shares = 0.85 * np.eye(n_topics)[main] + 0.15 * rng.dirichlet([0.3] * n_topics, n_documents)
    counts = rng.multinomial(length, shares @ topics)
    return sparse.csr_matrix(counts), main % n_labels, topics


def text_about(themes, rng, length=14):
    words = [word for theme in themes for word in THEMES[theme].split()] or COMMON
    return ", ".join([*rng.choice(words, length), *rng.choice(COMMON, 4)]) + "."


def tickets(n=240, seed=0):
    """Helpdesk tickets with a label, a number, a group and a date."""
    rng = np.random.default_rng(seed)
    kinds = rng.choice(list(THEMES), n)
    hours = pd.Series(kinds).map({"billing": 2.0, "shipping": 5.0, "software": 9.0})
    return pd.DataFrame(
        {
            "id": [f"{row:05d}" for row in range(n)],
            "text": [text_about([kind], rng) for kind in kinds],
            "kind": kinds,
            "hours": (hours + rng.normal(0, 0.5, n)).round(2),
            "agent": [f"agent {row % 12}" for row in range(n)],
            "day": pd.date_range("2024-01-01", periods=n).strftime("%Y-%m-%d"),
        }
    )


def tagged_tickets(n=300, seed=0):
    """Tickets with none, one or two labels."""
    rng = np.random.default_rng(seed)
    sizes = rng.choice(3, n, p=[0.1, 0.6, 0.3])
    tags = [sorted(rng.choice(list(THEMES), size, replace=False).tolist()) for size in sizes]
    return pd.DataFrame({"text": [text_about(row, rng, 24) for row in tags], "tags": tags})


def recovered(topic_word, topics, n_words=10):
    """How many true topics hold all the top words of some fitted topic."""
    tops = np.argsort(-topic_word, axis=1)[:, :n_words]
    return sum((truth > truth.mean())[tops].all(axis=1).any() for truth in topics)
