"""All that drivers and gaps need of a fit, and no text, so that themes can be edited later."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.state import SavedState, State
from supertopics.evaluation.controls import design_matrix
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.segments import Segmentation, segmentations
from supertopics.evaluation.theme_effects import saved_labels
from supertopics.evaluation.units import independent_units

# Held-out rows this many give narrow intervals, so the others aren't worth their time and memory.
_ENOUGH_ROWS = 10_000


@dataclass(frozen=True)
class ThemeData:
    """Each array has an entry per row of the corpus, unless it says otherwise.

    Attributes
    ----------
    mentions : (rows, topics) bool
    units : a code for each row's group, or for its text and that text's copies
    labels : the outcomes' names; [""] for a number, and without a target
    outcomes : (rows, outcomes) numbers, or bool for labels; 0 where not `labelled`
    tested : the labelled rows whose own target had no part in their mentions
    covariates : (tested rows, columns) the text's length and the controls
    stability : (topics,)
    """

    mentions: Array
    has_text: Array
    units: Array
    labels: list[Any]
    outcomes: Array
    labelled: Array
    tested: Array
    covariates: Array
    held_out_only: bool
    stability: Array | None
    segmentations: list[Segmentation]

    @classmethod
    def of(cls, scored: ScoredCorpus, stability: Array | None) -> "ThemeData":
        """A supervised model's training rows are left untested, as its topics saw their targets."""
        corpus, target, held_out = scored.corpus, scored.corpus.target, scored.split.held_out
        labelled, outcomes = np.zeros(len(corpus), dtype=bool), np.zeros((len(corpus), 1))
        if target is not None:
            labelled, outcomes = target.labelled, np.nan_to_num(target.outcomes)
        held_out_only = scored.supervised or bool(held_out.sum() >= _ENOUGH_ROWS)
        tested = held_out if held_out_only else corpus.labelled
        covariates = np.log1p(corpus.n_words[tested], dtype=float)[:, None]
        if corpus.controls is not None and corpus.controls.shape[1] and tested.any():
            controls = design_matrix(corpus.controls, tested)[tested]
            covariates = np.hstack([covariates, controls.toarray()])
        return cls(
            scored.mentions,
            corpus.has_text,
            independent_units(corpus).codes,
            corpus.classes.tolist() or [""],
            outcomes,
            labelled,
            tested,
            covariates,
            held_out_only,
            stability,
            segmentations(corpus),
        )

    def export_state(self) -> State:
        """JSON values and numeric arrays, with masks packed into bits."""
        binary = self.outcomes.dtype == bool
        return vars(self) | {
            "n_topics": self.mentions.shape[1],
            "mentions": np.packbits(self.mentions, axis=1),
            "outcomes": np.packbits(self.outcomes, axis=1) if binary else self.outcomes,
            "covariates": self.covariates if self.tested.any() else None,
            "segmentations": [vars(segmentation) for segmentation in self.segmentations],
        }

    @classmethod
    def from_state(cls, state: SavedState) -> "ThemeData":
        """The inverse of `export_state`."""
        has_text = state.array("has_text", (None,), bool)
        n_rows, n_topics = len(has_text), int(state.number("n_topics", above=0))
        labelled, tested = (state.array(name, (n_rows,), bool) for name in ("labelled", "tested"))
        if (tested & ~(labelled & has_text)).any():
            raise state.damaged("tested", "holds rows without a text or a target")
        labels = saved_labels(state)

        def unpacked(name: str, n_columns: int) -> Array:
            bits = state.array(name, (n_rows, -(-n_columns // 8)), np.uint8)
            return np.unpackbits(bits, axis=1, count=n_columns).astype(bool)

        return cls(
            unpacked("mentions", n_topics),
            has_text,
            state.array("units", (n_rows,), np.int64, low=0, high=n_rows),
            labels,
            state.array("outcomes", (n_rows, 1))
            if labels == [""]
            else unpacked("outcomes", len(labels)),
            labelled,
            tested,
            state.array("covariates", (tested.sum(), None)) if tested.any() else np.zeros((0, 1)),
            state.value("held_out_only", bool),
            state.array("stability", (n_topics,)) if state.has("stability") else None,
            [Segmentation.from_state(part, n_rows) for part in state.sections("segmentations")],
        )
