"""Passages encoded a second, beside sentence-transformers with the same model, in turns.

    python -m benchmarks.encoding --data DIR

Needs the extra `encoders`. Both get the same distinct passages, the same number of threads and no
cache, and neither is timed while it loads. The peer runs at the best of several batch sizes.
"""

from functools import partial

import numpy as np
import pandas as pd
import torch
from sentence_transformers import SentenceTransformer

from benchmarks.common import parser, print_table, timed
from supertopics.text.encoders import embed, open_encoder
from supertopics.text.passages import split_passages

ORIGINAL = "sentence-transformers/all-MiniLM-L6-v2"
CORPORA = {"restaurants": "review", "requests": "text"}
BATCH_SIZES = (32, 128)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--passages", type=int, default=2048)
    options.add_argument("--threads", type=int, default=2)
    options.add_argument("--turns", type=int, default=3)
    given = options.parse_args()
    torch.set_num_threads(given.threads)
    encoder, peer = open_encoder(), SentenceTransformer(ORIGINAL, device="cpu")
    rows = []
    for name, column in CORPORA.items():
        texts = pd.read_csv(given.data / f"{name}_train.csv.gz")[column].tolist()
        distinct = pd.unique(split_passages(texts).texts)
        passages = np.random.default_rng(0).permutation(distinct)[: given.passages].tolist()
        ways = [partial(embed, encoder, n_jobs=given.threads)] + [
            partial(peer.encode, batch_size=size) for size in BATCH_SIZES
        ]
        ours, theirs = (way(passages[:256]) for way in ways[:2])  # This warms both up, too.
        times = [[timed(partial(way, passages))[0] for way in ways] for _ in range(given.turns)]
        rate, *peer_rates = len(passages) / np.median(times, axis=0)
        best = max(peer_rates)
        cosine = float((ours * theirs).sum(axis=1).mean())
        rows.append([name, round(rate), round(best), float(rate / best), cosine])
    print_table(["Corpus", "supertopics", "sentence-transformers", "Ratio", "Mean cosine"], rows)


if __name__ == "__main__":
    main()
