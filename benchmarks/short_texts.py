"""The word models on one-line requests: few labels, a tree of labels, and unknown requests."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import supertopics as st
from benchmarks.common import parser, print_table, remembered
from supertopics.core.corpus import Corpus
from supertopics.core.targets import Classes
from supertopics.evaluation.drift import Novelty

# With the parameters that `fit` gives them.
MODELS = {"lantm": st.LANTM, "slda": partial(st.SLDAClassifier, exclusivity=1.0)}
# Labels kept for each intent, whether the other rows stay unlabelled, and whether --parent is on.
SETTINGS = {
    "all labels": (None, False, False),
    "all labels, parent": (None, False, True),
    "10 rows an intent": (10, False, False),
    "10 labels an intent, the rest unlabelled": (10, True, False),
    "5 rows an intent": (5, False, False),
    "5 rows an intent, parent": (5, False, True),
}


def measure(data: Path, name: str, n_labels: int | None, partly: bool, tree: bool) -> dict:
    """Train on the train file, as `fit` does, and score the test and out-of-scope files."""
    train, test, unknown = (
        pd.read_csv(data / f"requests_{part}.csv.gz", keep_default_na=False)
        for part in ("train", "test", "out_of_scope")
    )
    domains = dict(zip(train["intent"], train["domain"], strict=True))
    labelled = train.sample(frac=1, random_state=0).groupby("intent").head(n_labels or len(train))
    rows = train if partly else labelled.sort_index()
    labels = np.where(rows.index.isin(labelled.index), rows["intent"], None)
    vectorizer = st.Vectorizer().fit(rows["text"])
    estimator = MODELS[name](parents=domains if tree else None, random_state=0)

    def read(table: pd.DataFrame, target: Classes | None = None) -> Corpus:
        counts, _, ngrams = vectorizer.count_with_ngrams(table["text"])
        corpus = Corpus(list(table["text"]), target, counts=counts, ngrams=ngrams)
        return estimator.prepare(corpus, vectorizer)

    estimator.fit_corpus(read(rows, Classes.of(labels, "intent", "")), vectorizer)
    tested = read(test)
    said, alone = estimator.infer(tested), estimator.infer_from_topics(tested)
    predicted = pd.Series(estimator.classes_[said.output.argmax(axis=1)])
    novelty_scores = np.append(said.novelty_scores, estimator.infer(read(unknown)).novelty_scores)
    peer = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC())
    peer.fit(labelled["text"], labelled["intent"])
    result = {
        "accuracy": np.mean(predicted == test["intent"]),
        "TF-IDF": peer.score(test["text"], test["intent"]),
        "from counts": estimator.score(tested.counts, test["intent"]),
        "topics alone": np.mean(estimator.classes_[alone.output.argmax(axis=1)] == test["intent"]),
        "mean confidence": said.output.max(axis=1).mean(),
        "parent accuracy": np.mean(predicted.map(domains) == test["domain"]),
        "novelty AUC": roc_auc_score(np.arange(len(novelty_scores)) >= len(test), novelty_scores),
    }
    if (ordinary := getattr(estimator, "validation_strangeness_", None)) is not None:
        result["novelty > 0.95"] = np.mean(
            Novelty.calibrate(ordinary).rank(said.novelty_scores) > 0.95
        )
    return {measure: float(value) for measure, value in result.items()}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--models", nargs="+", default=list(MODELS))
    arguments = options.parse_args()
    warnings.simplefilter("ignore", st.SupertopicsWarning)
    for name in arguments.models:
        results = {
            title: remembered(
                arguments.out / "short_texts" / f"{name}-{number}.json",
                partial(measure, arguments.data, name, *setting),
            )
            for number, (title, setting) in enumerate(SETTINGS.items())
        }
        header = [name, *results["all labels"]]
        print_table(header, ([title, *result.values()] for title, result in results.items()))


if __name__ == "__main__":
    main()
