"""LANTM's speed on 20NG beside TopMost's ECRTM, with two threads each.

Install the peer without its dependencies: pip install --no-deps topmost
"""

import importlib
import sys
import time
from importlib.util import find_spec, module_from_spec
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import supertopics as st
from benchmarks.common import PaperCorpus, load_paper_corpus, parser, print_table
from supertopics.text.word_vectors import corpus_word_vectors

THREADS, EPOCHS, BATCH, ROUNDS = 2, 10, 200, 3


def topmost_ecrtm() -> Any:
    """The model's class, without running the package's own imports, which need much more."""
    spec = find_spec("topmost")
    if spec is None:
        raise SystemExit("This benchmark needs its peer: pip install --no-deps topmost")
    for name in ("topmost", "topmost.models", "topmost.models.basic"):
        spec = find_spec(name)
        assert spec is not None
        sys.modules[name] = module_from_spec(spec)
    return importlib.import_module("topmost.models.basic.ECRTM.ECRTM").ECRTM


def topmost_epoch(corpus: PaperCorpus, vectors: np.ndarray) -> float:
    """Seconds an epoch, after a first one to warm up, on counts that are already dense."""
    torch.manual_seed(0)
    model = topmost_ecrtm()(len(vectors), 50, pretrained_WE=vectors, weight_loss_ECR=250.0)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.002)
    documents, ends = torch.tensor(corpus.train.toarray(), dtype=torch.float32), []
    for _ in range(EPOCHS + 1):
        for rows in torch.randperm(len(documents)).split(BATCH):
            optimizer.zero_grad()
            model(documents[rows])["loss"].backward()
            optimizer.step()
        ends.append(time.perf_counter())
    return (ends[-1] - ends[0]) / EPOCHS


def timed(function: Any, *arguments: Any) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def paper_epoch(corpus: PaperCorpus, vectors: np.ndarray) -> float:
    """Over the same epochs as the peer: a fit of eleven, less a fit of one, after a warm-up."""
    seconds = [
        timed(
            st.LANTM.from_paper(
                "ecrtm", max_epochs=epochs, word_vectors=vectors, random_state=0
            ).fit,
            corpus.train,
            corpus.train_labels,
        )
        for epochs in (1, 1, EPOCHS + 1)
    ]
    return (seconds[2] - seconds[1]) / EPOCHS


def main() -> None:
    corpus = load_paper_corpus(parser(__doc__).parse_args().data, "20NG")
    torch.set_num_threads(THREADS)
    with threadpool_limits(THREADS):
        vectors = corpus_word_vectors(corpus.train)
        # In turns, so that a machine whose speed drifts slows both alike.
        rounds = [
            (topmost_epoch(corpus, vectors), paper_epoch(corpus, vectors)) for _ in range(ROUNDS)
        ]
        peer, epoch = np.median(rounds, axis=0)
        model = st.LANTM(50, random_state=0)
        fit = timed(model.fit, corpus.train, corpus.train_labels)
        scoring = timed(model.predict_proba, corpus.test)
        alone = timed(model.set_params(label_inference="elbo").predict_proba, corpus.test)
    rows = [
        ("An epoch of LANTM+ECRTM", epoch, "an epoch of TopMost's ECRTM", peer),
        ("A default fit, word vectors included", fit, "400 such epochs", 400 * peer),
        ("Scoring the test documents", scoring, "the default fit", fit),
        ("The same from the topics alone", alone, "the default fit", fit),
    ]
    print_table(
        ["Ours", "Seconds", "Beside", "Seconds", "Times as fast"],
        [[ours, f"{a:.2f}", other, f"{b:.2f}", f"{b / a:.1f}"] for ours, a, other, b in rows],
    )


if __name__ == "__main__":
    main()
