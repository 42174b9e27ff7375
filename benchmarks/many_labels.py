"""The cost of a default fit as the same rows get more labels."""

import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer

import supertopics as st
from benchmarks.common import load_paper_corpus, parser, print_table

MODELS = {"lantm": st.LANTM, "slda": st.SLDAClassifier}


def load(data: Path, corpus: str):
    """Counts, and each row's class as a number. Neighbouring classes are related."""
    if corpus == "20NG":
        paper = load_paper_corpus(data, corpus)
        return paper.train, paper.train_labels
    table = pd.read_csv(data / "requests_train.csv.gz", keep_default_na=False)
    classes = pd.factorize(table["domain"] + table["intent"], sort=True)[0]
    return st.Vectorizer().fit_transform(table["text"]), classes


def cut_into(counts, classes, n_labels: int):
    """Equal labels, of rows in the order of their class and then of its first component."""
    weights, places = TfidfTransformer().fit_transform(counts), np.zeros(len(classes))
    for rows in (classes == label for label in np.unique(classes)):
        places[rows] = TruncatedSVD(2, random_state=0).fit_transform(weights[rows])[:, 1]
    return np.argsort(np.lexsort((places, classes))) * n_labels // len(classes)


def measure(data: Path, corpus: str, model: str, n_labels: int) -> tuple[int, float, float, float]:
    """Topics, CPU seconds, peak GB, and accuracy on every tenth row."""
    warnings.simplefilter("ignore", st.SupertopicsWarning)
    counts, classes = load(data, corpus)
    labels = cut_into(counts, classes, n_labels)
    tested = np.arange(len(labels)) % 10 == 0
    # Imports and compiling are the same for any labels, and would flatter the ratio.
    quick = {"max_epochs": 1} if model == "lantm" else {"n_sweeps": 1, "n_chains": 1}
    n_topics = min(max(n_labels, 50), 1024) if model == "slda" else 2
    MODELS[model](n_topics, **quick).fit(counts[:40, :50].toarray() + 1, np.arange(40) % 2)
    start = time.process_time()
    fitted = MODELS[model](random_state=0).fit(counts[~tested], labels[~tested])
    seconds = time.process_time() - start
    accuracy = fitted.score(counts[tested], labels[tested])
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return len(fitted.topic_word_), seconds, peak, accuracy


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--corpora", nargs="+", default=["requests", "20NG"])
    options.add_argument("--models", nargs="+", default=list(MODELS))
    options.add_argument("--labels", nargs="+", type=int, default=[20, 200, 2000])
    arguments = options.parse_args()
    rows = []
    for corpus in arguments.corpora:
        for model in arguments.models:
            first = None
            for n_labels in arguments.labels:
                # A process each, so that the peak is this fit's own.
                with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                    job = pool.submit(measure, arguments.data, corpus, model, n_labels)
                    n_topics, seconds, peak, accuracy = job.result()
                first = first or seconds
                costs = [f"{seconds:.0f}", f"{seconds / first:.1f}", f"{peak:.1f}"]
                rows.append([corpus, model, n_labels, n_topics, *costs, accuracy])
    header = ["Corpus", "Model", "Labels", "Topics", "CPU seconds", "Ratio", "Peak GB", "Accuracy"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
