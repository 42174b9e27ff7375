"""Scores that are linear in a passage's embedding and terms, so that a text's is their mean."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.memory import make_room
from supertopics.core.state import SavedState, State
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.text.tokens.ngrams import MAX_TERMS, Tfidf

# The most weights that a solver holds for the terms. With many labels, fewer terms are kept.
_TERM_WEIGHTS = 8_000_000


@dataclass(frozen=True)
class TextFeatures:
    """The means of each text's passages, scaled so that one penalty suits texts of any length.

    Attributes
    ----------
    embeddings : (texts, dimensions) less `centre`, times `embedding_scale`
    terms : (texts, terms) sparse TF-IDF, times `term_scale`
    """

    embeddings: Array
    terms: Counts
    tfidf: Tfidf
    centre: Array
    embedding_scale: float
    term_scale: float

    @classmethod
    def of(
        cls, passages: EmbeddedPassages, n_outputs: int, term_length: float, *, by_text: bool = True
    ) -> Self:
        """A typical embedding gets length 1, and a typical row of terms `term_length`.

        Unless `by_text`, the rows are the passages themselves.
        """
        make_room(len(passages))
        tfidf = Tfidf.fit(passages.ngrams, min(_TERM_WEIGHTS // n_outputs, MAX_TERMS))
        terms = tfidf.transform(passages.ngrams)
        terms = passages.averaging() @ terms if by_text else terms
        embeddings = passages.text_embeddings() if by_text else passages.embeddings()
        centre = embeddings.mean(axis=0, dtype=np.float64).astype(np.float32)
        embeddings -= centre
        embedding_scale = _scale_to_unit(embeddings.ravel(), len(embeddings))
        term_scale = term_length * _scale_to_unit(terms.data, len(embeddings))
        embeddings *= embedding_scale
        terms.data *= term_scale
        return cls(embeddings, terms, tfidf, centre, embedding_scale, term_scale)

    def scorer(self, on_embeddings: Array, on_terms: Counts, intercepts: Array) -> "LinearScorer":
        """For single passages, from weights that were fitted to these features."""
        weights = (on_embeddings * self.embedding_scale).astype(np.float32)
        on_terms = sparse.csr_matrix(on_terms * self.term_scale, dtype=np.float32)
        offsets = intercepts - self.centre.astype(np.float64) @ weights
        return LinearScorer(weights, on_terms, offsets, self.tfidf)


@dataclass(frozen=True)
class LinearScorer:
    """
    Attributes
    ----------
    on_embeddings : (dimensions, outputs)
    on_terms : (terms, outputs) sparse
    offsets : (outputs,)
    """

    on_embeddings: Array
    on_terms: Counts
    offsets: Array
    tfidf: Tfidf

    def scores(self, passages: EmbeddedPassages, part: slice = slice(None)) -> Array:
        """(passages, outputs) in float64, where the batch's size can't show in the rounding."""
        terms = self.tfidf.transform(passages.ngrams.take(part)).astype(np.float64)
        from_embeddings = passages.embeddings(part).astype(np.float64) @ self.on_embeddings
        return np.asarray(from_embeddings + (terms @ self.on_terms).toarray() + self.offsets)

    def export_state(self) -> State:
        """The terms' weights are kept as their flat positions and values."""
        cells = self.on_terms.tocoo()
        positions = cells.row.astype(np.int64) * len(self.offsets) + cells.col
        return {
            "on_embeddings": self.on_embeddings,
            "term_cells": positions if cells.nnz else None,
            "term_weights": cells.data if cells.nnz else None,
            "offsets": self.offsets,
            "tfidf": self.tfidf.export_state(),
        }

    @classmethod
    def from_state(cls, state: SavedState, n_dimensions: int, n_outputs: int) -> Self:
        tfidf = Tfidf.from_state(state.section("tfidf"))
        shape = (tfidf.n_terms, n_outputs)
        on_terms = sparse.csr_matrix(shape, dtype=np.float32)
        if state.has("term_cells"):
            cells = state.array("term_cells", [None], np.int64, low=0, high=shape[0] * shape[1] - 1)
            weights = state.array("term_weights", cells.shape, np.float32)
            on_terms = sparse.csr_matrix((weights, np.divmod(cells, n_outputs)), shape=shape)
        on_embeddings = state.array("on_embeddings", (n_dimensions, n_outputs), np.float32)
        return cls(on_embeddings, on_terms, state.array("offsets", [n_outputs]), tfidf)


def _scale_to_unit(values: Array, n_rows: int) -> float:
    mean_square = float(values @ values) / n_rows
    # Below this there is only rounding: the texts are all the same.
    return float(mean_square**-0.5) if mean_square > 1e-10 else 1.0
