"""SLDAClassifier with its defaults on IMDB and 20NG, beside TF-IDF logistic regression."""

import time

from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, log_loss
from sklearn.pipeline import make_pipeline

from benchmarks.common import load_paper_corpus, parser, print_table
from supertopics.models.gibbs import SLDAClassifier


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--corpora", nargs="+", default=["IMDB", "20NG"])
    options.add_argument("--seed", type=int, default=0)
    arguments = options.parse_args()
    rows = []
    for name in arguments.corpora:
        corpus = load_paper_corpus(arguments.data, name)
        models = {
            "sLDA": SLDAClassifier(random_state=arguments.seed),
            "TF-IDF logistic": make_pipeline(
                TfidfTransformer(sublinear_tf=True), LogisticRegression(C=3, max_iter=500)
            ),
        }
        for title, model in models.items():
            start = time.perf_counter()
            model.fit(corpus.train, corpus.train_labels)
            seconds = f"{time.perf_counter() - start:.1f}"
            probabilities = model.predict_proba(corpus.test)
            predictions = model.classes_[probabilities.argmax(axis=1)]
            scores = [
                accuracy_score(corpus.test_labels, predictions),
                float(probabilities.max(axis=1).mean()),
                log_loss(corpus.test_labels, probabilities),
            ]
            rows.append([name, title, *scores, seconds])
    print_table(["Corpus", "Model", "Accuracy", "Mean confidence", "Log loss", "Fit (s)"], rows)


if __name__ == "__main__":
    main()
