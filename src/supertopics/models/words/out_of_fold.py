"""What a fit learns about its own predictions from training folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.splits import Fold


@dataclass(frozen=True)
class OutOfFold:
    """What models said of labelled rows that they had not trained on, fold after fold.

    Attributes
    ----------
    logits : (validation rows, outputs)
    representative : whether the rows show how common each label is, as a few groups don't
    word_fits : sparse (validation rows, words), as `TopicLifts.word_fits` has them, or None
    """

    folds: Sequence[Fold]
    logits: Array
    representative: bool = True
    word_fits: Counts = None

    @property
    def rows(self) -> Array:
        """The validation rows, in the order of `logits`."""
        return validation_rows(self.folds)

    def among(self, rows: Array) -> "OutOfFold":
        """In terms of a larger table, of which the folds' own was these `rows`."""
        return replace(self, folds=[(rows[train], rows[unseen]) for train, unseen in self.folds])

    def first_folds(self, enough: int) -> "OutOfFold":
        """As few folds as have `enough` validation rows."""
        ends = np.cumsum([len(rows) for _, rows in self.folds])
        folds = self.folds[: int(np.searchsorted(ends, enough)) + 1]
        kept = slice(len(validation_rows(folds)))
        fits = None if self.word_fits is None else self.word_fits[kept]
        return replace(self, folds=folds, logits=self.logits[kept], word_fits=fits)

    def with_blanks(self, blank: Array, labelled: Array, prior: Array) -> "OutOfFold":
        """Deal out the `blank` rows, which have no word in the vocabulary, and so get the `prior`.

        A model of the vocabulary has no use for them, but they are the hardest of the new texts.
        """
        blanks = np.random.default_rng(0).permutation(np.flatnonzero(blank & labelled))
        if not len(blanks) or not self.folds:
            return self
        ends = np.cumsum([len(rows) for _, rows in self.folds])
        cuts = np.round(ends * len(blanks) / (labelled & ~blank).sum()).astype(int)
        dealt = np.split(blanks, cuts)[:-1]
        folds = [
            (np.append(train, np.setdiff1d(np.flatnonzero(blank), own)), np.append(unseen, own))
            for (train, unseen), own in zip(self.folds, dealt, strict=True)
        ]
        # Each new row comes from the one added at the end.
        order = np.insert(np.arange(ends[-1]), np.repeat(ends, list(map(len, dealt))), ends[-1])
        fits = self.word_fits
        if fits is not None:
            fits = sparse.vstack([fits, sparse.csr_matrix((1, fits.shape[1]))], "csr")[order]
        logits = np.vstack([self.logits, prior])[order]
        return replace(self, folds=folds, logits=logits, word_fits=fits)


def validation_rows(folds: Sequence[Fold]) -> Array:
    """Those of all the folds, one after another."""
    return np.concatenate([np.empty(0, dtype=int), *(rows for _, rows in folds)])
