"""What moves ECRTM's purity on 20NG: epochs, word vectors, or whose code it is. A rerun resumes."""

from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

import supertopics as st
from benchmarks.common import PaperCorpus, load_paper_corpus, parser, print_table, remembered
from benchmarks.topmost_peer import TOPICS, ecrtm_epochs, ecrtm_shares
from supertopics.core.arrays import Array
from supertopics.evaluation import cluster_scores
from supertopics.text.tokens import word_vectors

METHODS = ("kmeans", "top")


def ours(corpus: PaperCorpus, vectors: Array, epochs: int) -> Array:
    model = st.ECRTM(
        TOPICS, recipe="paper", max_epochs=epochs, word_vectors=vectors, random_state=0
    )
    return model.fit(corpus.train).transform(corpus.test)


def topmost(corpus: PaperCorpus, vectors: Array, epochs: int) -> Array:
    model = next(islice(ecrtm_epochs(corpus.train, vectors), epochs - 1, None))
    return ecrtm_shares(model, corpus.test)


def pretrained(path: Path, corpus: PaperCorpus) -> Array:
    """Fewer dimensions are turned into the paper's 200, since Adam's steps grow with them."""
    found = word_vectors.read_word_vectors(path, corpus.vocabulary)
    vectors = word_vectors.complete_word_vectors(found, corpus.train)
    shape = (max(200, vectors.shape[1]), vectors.shape[1])
    return vectors @ np.linalg.qr(np.random.default_rng(0).normal(size=shape))[0].T


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--glove", type=Path, help="a text file of word vectors")
    options.add_argument("--epochs", type=int, nargs="+", default=[100, 400])
    arguments = options.parse_args()
    corpus, first = load_paper_corpus(arguments.data, "20NG"), arguments.epochs[0]
    vectors = {"corpus": word_vectors.corpus_word_vectors(corpus.train)}
    runs = [(topmost, "corpus", first), *((ours, "corpus", n) for n in arguments.epochs)]
    if arguments.glove:
        vectors[arguments.glove.stem] = pretrained(arguments.glove, corpus)
        runs.append((ours, arguments.glove.stem, first))

    def measure(fit, source: str, epochs: int) -> dict[str, dict[str, float]]:
        shares = fit(corpus, vectors[source], epochs)
        return {by: cluster_scores(shares, corpus.test_labels, method=by) for by in METHODS}

    rows = []
    for fit, source, epochs in runs:
        path = arguments.out / "table2_causes" / f"{fit.__name__}-{source}-{epochs}.json"
        scores = remembered(path, partial(measure, fit, source, epochs))
        cells = [" / ".join(f"{value:.3f}" for value in scores[by].values()) for by in METHODS]
        rows.append([fit.__name__, source, epochs, *cells])
    print_table(["ECRTM", "Vectors", "Epochs", "k-means", "top"], rows)


if __name__ == "__main__":
    main()
