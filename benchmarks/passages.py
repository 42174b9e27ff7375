"""The passage model with its defaults, trained on a train file and scored on its test file.

    python -m benchmarks.passages --data DIR [--parts restaurants codebook requests few_labels]

restaurants  R², and side AUC
codebook     the side AUC of four described themes, and their good-to-bad differences
requests     accuracy, accuracy of the parent, and novelty against the out-of-scope file
few_labels   ten and five labels an intent, and what parents change
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import supertopics as st
from benchmarks.common import parser, print_table
from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.errors import collecting_warnings
from supertopics.jobs.analyze import fit_project
from supertopics.jobs.settings import Settings

Rows = Iterator[tuple[str, Any]]
CODEBOOK = {
    "food": "the quality and taste of the food",
    "service": "how the staff treated the guests",
    "ambiance": "the decor and atmosphere",
    "noise": "how loud it is",
}
SIDES = {"Positive": "higher", "Negative": "lower"}


class Bench:
    def __init__(self, data: Path, cache: Path, n_seeds: int, holdout: float) -> None:
        self.data, self.cache, self.seeds = data, cache, range(n_seeds)
        self.options = {"model": "passages", "cache_dir": cache, "holdout": holdout}

    def table(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.data / f"{name}.csv.gz")

    def fit(self, table: pd.DataFrame, **options: Any) -> Any:
        with collecting_warnings(silent=True):
            model = fit_project(table, Settings.of(**self.options | options)).model
        model.estimator.set_params(cache_dir=self.cache)
        return model

    def restaurants(self) -> Rows:
        train, test = self.table("restaurants_train"), self.table("restaurants_test")
        scores = []
        for seed in self.seeds:
            model = self.fit(train, text="review", target="stars", group="original", seed=seed)
            estimator, rows = model.estimator, model.read(Corpus(test["review"].tolist()))
            alone = estimator.infer_from_topics(rows)
            auc = side_auc(train, model.transform(train["review"]), test, alone.shares)
            whole = estimator.infer(rows).output
            scores.append([r2_score(test.stars, whole), r2_score(test.stars, alone.output), auc])
        yield from spread(["R²", "R² from the topics alone", "side AUC"], scores)
        tfidf = make_pipeline(words_and_pairs(), RidgeCV([0.3, 1, 3])).fit(
            train.review, train.stars
        )
        yield "R² of TF-IDF with ridge", tfidf.score(test.review, test.stars)

    def codebook(self) -> Rows:
        train, test = self.table("restaurants_train"), self.table("restaurants_test")
        with collecting_warnings(silent=True):
            columns = {"text": "review", "target": "stars", "group": "original"}
            options = {"codebook": CODEBOOK, "model": "passages", "cache_dir": self.cache}
            result = st.analyze(train, **columns, **options)
        estimator, aucs = result.model.estimator.set_params(cache_dir=self.cache), []
        shares = result.model.transform(test["review"])
        effects = result.drivers.set_index(["theme", "side"])["effect"]
        for name in CODEBOOK:
            asked = test[name].notna().to_numpy()
            for label, side in SIDES.items():
                own = (estimator.topic_codes_ == name) & (estimator.topic_sides_ == side)
                aucs.append(roc_auc_score(test[name][asked] == label, shares[asked] @ own))
            yield f"{name}: side AUC", float(np.mean(aucs[-2:]))
            yield f"{name}: good less bad, stars", effects[name, "higher"] - effects[name, "lower"]
        yield "mean side AUC", float(np.mean(aucs))

    def requests(self) -> Rows:
        train, test = self.table("requests_train"), self.table("requests_test")
        model = self.fit(train, text="text", target="intent", parent="domain")
        said = model.predict_table(test["text"])
        alone = model.estimator.infer_from_topics(model.read(Corpus(test["text"].tolist())))
        yield "accuracy", (said["prediction"] == test["intent"]).mean()
        labels = model.estimator.classes_[alone.output.argmax(axis=1)]
        yield "accuracy from the topics alone", (labels == test["intent"]).mean()
        yield "accuracy of the parent", (said["parent_prediction"] == test["domain"]).mean()
        strangers = model.predict_table(self.table("requests_out_of_scope")["text"])
        novelty = np.concatenate([said["novelty"], strangers["novelty"]])
        yield "AUC of novelty", roc_auc_score(np.arange(len(novelty)) >= len(said), novelty)
        yield "share of test requests with novelty over 0.95", (said["novelty"] > 0.95).mean()
        flat = self.fit(train, text="text", target="intent")
        yield "accuracy without parents", (flat.predict(test["text"]) == test["intent"]).mean()
        tfidf = make_pipeline(words_and_pairs(), LinearSVC()).fit(train["text"], train["intent"])
        yield "accuracy of TF-IDF with an SVM", tfidf.score(test["text"], test["intent"])

    def few_labels(self) -> Rows:
        train, test = self.table("requests_train"), self.table("requests_test")
        domains = dict(zip(train["intent"], train["domain"], strict=True))
        for n_labels, parent in ((10, None), (5, None), (5, "domain")):
            scores = []
            for seed in self.seeds:
                few = train.groupby("intent").sample(n_labels, random_state=seed)
                model = self.fit(few, text="text", target="intent", parent=parent, seed=seed)
                said = pd.Series(model.predict(test["text"]))
                across = said.map(domains) != test["domain"]
                scores.append([(said == test["intent"]).mean(), across.mean()])
            setting = f"{n_labels} an intent{', with parents' if parent else ''}"
            yield from spread(
                [f"{setting}: accuracy", f"{setting}: errors across families"], scores
            )


def side_auc(train: pd.DataFrame, seen: Array, test: pd.DataFrame, shares: Array) -> float:
    """The mean test AUC of the topic that fits each aspect's label best in training."""
    aucs = []
    for name in CODEBOOK:
        asked, asked_again = train[name].notna().to_numpy(), test[name].notna().to_numpy()
        ranks = rankdata(seen[asked], axis=0)
        for label in SIDES:
            best = ranks[(train[name] == label)[asked]].mean(axis=0).argmax()
            aucs.append(roc_auc_score(test[name][asked_again] == label, shares[asked_again, best]))
    return float(np.mean(aucs))


def words_and_pairs() -> TfidfVectorizer:
    return TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+")


def spread(names: list[str], runs: list[list[float]]) -> Rows:
    for name, values in zip(names, np.array(runs).T, strict=True):
        yield name, f"{values.mean():.3f} ({values.min():.3f} to {values.max():.3f})"


def main() -> None:
    parts = ["restaurants", "codebook", "requests", "few_labels"]
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options.add_argument("--seeds", type=int, default=3, help="at least 2")
    options.add_argument("--holdout", type=float, default=0, help="of the train file")
    options.add_argument("--cache", type=Path, help="for embeddings; by default in --out")
    given = options.parse_args()
    bench = Bench(given.data, given.cache or given.out / "embeddings", given.seeds, given.holdout)
    for part in given.parts:
        print_table([part, "result"], list(getattr(bench, part)()))


if __name__ == "__main__":
    main()
