"""Synthetic tables with planted topics, as folders of Parquet files."""

import itertools

import numpy as np
import pandas as pd

import supertopics as st

THEMES = ["billing", "delivery", "account"]
WORDS = np.array(["".join(w) for w in itertools.product("bdk", "aiou", "lmnr", ["ez"])])
SHORT_FIT = {"n_topics": 4, "n_sweeps": 8, "n_chains": 1, "noise_variance": 0.3}


def make_table(n_rows=400):
    """With blank, unlabelled and repeated rows."""
    rng = np.random.default_rng(0)
    themes = rng.integers(3, size=n_rows)
    own = np.where(rng.random((n_rows, 12)) < 0.6, themes[:, None], rng.integers(3, size=(1, 12)))
    words = WORDS[16 * own + rng.integers(16, size=own.shape)]
    table = pd.DataFrame(
        {
            "id": [f"{row:05}" for row in range(n_rows)],
            "text": [" ".join(row) for row in words],
            "score": themes + rng.normal(scale=0.3, size=n_rows),
            "theme": [THEMES[theme] for theme in themes],
            "tags": [[THEMES[t], *["urgent"] * (row % 4 == 0)] for row, t in enumerate(themes)],
            "shop": [f"shop {shop}" for shop in rng.integers(60, size=n_rows)],
            "day": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(900, size=n_rows), "D"),
            "price": rng.gamma(2, 10, n_rows),
        }
    )
    table.loc[n_rows - 30 :, "text"] = table["text"][:30].str.upper().to_numpy()
    table.loc[5::50, "text"] = None
    table.loc[7::9, ["score", "theme", "tags"]] = None
    return table


def write_folder(table, folder, cuts=(), **options):
    folder.mkdir(exist_ok=True)
    for number, (start, stop) in enumerate(itertools.pairwise([0, *cuts, len(table)])):
        table.iloc[start:stop].to_parquet(folder / f"part-{number}.parquet", index=False, **options)
    return folder


def analyze(folder, target="score", rehearsed=False, **options):
    """A rehearsal takes most of a small fit's time."""
    kind = st.SLDARegressor if target == "score" else st.SLDAClassifier
    defaults = {"text": "text", "id": "id", "shards": 3, "language": "en"}
    model = kind(**SHORT_FIT, refit=rehearsed)
    return st.analyze(folder, target=target, model=model, **defaults | options)


def assert_same_files(first, second, names):
    for name in names:
        assert (first / name).read_bytes() == (second / name).read_bytes(), name
