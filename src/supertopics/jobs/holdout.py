"""Which of a corpus's rows train and which are held out, with warnings about that split."""

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, warn
from supertopics.core.options import spell
from supertopics.core.splits import Split, split_rows

# With fewer labelled rows, a split is lopsided by chance alone.
_ROWS_TO_JUDGE_A_SPLIT = 50


def hold_out(corpus: Corpus, share: float, seed: int) -> Split:
    if corpus.target is None:
        return Split(corpus.has_text, np.zeros_like(corpus.has_text))
    texts = corpus.take(corpus.has_text)
    assert texts.copies is not None
    among_texts = split_rows(
        texts.labelled, texts.copies, share, strata=texts.strata, groups=texts.split_keys, seed=seed
    )
    trains, held_out = np.zeros((2, len(corpus)), dtype=bool)
    trains[corpus.has_text], held_out[corpus.has_text] = among_texts.trains, among_texts.held_out
    if not (trains & corpus.labelled).any():
        raise InputError(
            "No labelled row is left to train on, because each is held out or repeats a held-out "
            f"text. Lower {spell('holdout')}, or choose another {spell('group')} or "
            f"{spell('time')} column."
        )
    split = Split(trains, held_out)
    if share and not held_out.any():
        warn("There are too few distinct labelled texts to hold any out, so there are no scores.")
    for doubt in corpus.target.doubts(corpus.has_text, split):
        warn(doubt)
    if held_out.any() and corpus.labelled.sum() >= _ROWS_TO_JUDGE_A_SPLIT:
        _warn_of_a_lopsided_split(corpus, share, held_out)
    return split


def split_column(corpus: Corpus, split: Split) -> Array:
    """In documents.csv, `unlabelled` is any row whose target was neither trained on nor scored."""
    trained = split.trains if corpus.target is None else split.trains & corpus.labelled
    names = np.array(["unlabelled", "train", "holdout"], dtype=object)
    return np.asarray(names[trained + 2 * split.held_out])


def _warn_of_a_lopsided_split(corpus: Corpus, share: float, held_out: Array) -> None:
    assert corpus.copies is not None
    labelled = corpus.labelled
    n_labelled, n_held_out = int(labelled.sum()), int(held_out.sum())
    texts, sizes = np.unique(corpus.copies[labelled], return_counts=True)
    if sizes.max() >= max(10, 0.05 * n_labelled):
        copies = labelled & (corpus.copies == texts[sizes.argmax()])
        effect = "lean heavily on it" if held_out[copies].any() else "say nothing about it"
        warn(
            f"One text, first seen in row {copies.argmax() + 1:,}, makes up "
            f"{sizes.max() / n_labelled:.0%} of the labelled rows. Copies stay on one side of "
            f"the split, so the scores {effect}. If it stands for no answer, blank it."
        )
    if not 0.5 < n_held_out / (share * n_labelled) < 2:
        warn(
            f"{n_held_out / n_labelled:.0%} of the labelled rows are held out, not "
            f"{share:.0%}, because groups, times and repeated texts are kept whole."
        )
