"""All that drivers and gaps need of a fit, and no text, so that themes can be edited later."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.state import SavedState, State
from supertopics.core.targets.wild import capped
from supertopics.core.themes import Group
from supertopics.evaluation.controls import design_matrix
from supertopics.evaluation.effects import FINDING_LEVEL, holm_at_half
from supertopics.evaluation.intervals import Units
from supertopics.evaluation.mentions import merge_topics
from supertopics.evaluation.regression import Sample, regress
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
    tested_mentions : (tested rows, topics) bool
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
    tested_mentions: Array
    covariates: Array
    held_out_only: bool
    stability: Array | None
    segmentations: list[Segmentation]

    @classmethod
    def of(cls, scored: ScoredCorpus, stability: Array | None) -> "ThemeData":
        """A supervised model has seen its training rows' targets, so those go untested.

        The exception is a model that gives their mentions out of fold, and only once the held-out
        rows alone show a driver: cross-fitted tests are too eager where there is nothing to find.
        """
        corpus, held_out, mentions = scored.corpus, scored.split.held_out, scored.mentions
        labelled, outcomes = np.zeros(len(corpus), dtype=bool), np.zeros((len(corpus), 1))
        if corpus.target is not None:
            labelled, outcomes = corpus.target.labelled, np.nan_to_num(corpus.target.outcomes)
        data = cls(
            mentions,
            corpus.has_text,
            independent_units(corpus).codes,
            corpus.classes.tolist() or [""],
            outcomes,
            labelled,
            **_testing(corpus, held_out, mentions),
            held_out_only=True,
            stability=stability,
            segmentations=segmentations(corpus),
        )
        if held_out.sum() >= _ENOUGH_ROWS:
            return data
        if scored.supervised:
            # Labels also shape the themes themselves, which no fold undoes.
            if scored.out_of_fold_mentions is None or len(corpus.classes) or not data.has_driver():
                return data
            mentions = mentions.copy()
            mentions[scored.split.trains] = scored.out_of_fold_mentions
        return replace(data, **_testing(corpus, corpus.labelled, mentions), held_out_only=False)

    def sample(self, groups: Sequence[Group]) -> Sample:
        """The tested rows by theme, with wild values capped."""
        outcomes = self.outcomes
        if outcomes.dtype != bool:
            outcomes = capped(np.where(self.labelled, outcomes[:, 0], np.nan))[:, None]
        units = Units.of(len(self.units), self.units).take(self.tested)
        mentions = merge_topics(groups, self.tested_mentions)
        return Sample(mentions, outcomes[self.tested], units, self.covariates)

    def has_driver(self) -> bool:
        """Whether any topic's effect is clear."""
        topics = [Group("", "", (topic,)) for topic in range(self.mentions.shape[1])]
        fit = regress(self.sample(topics), self.mentions[self.has_text].mean(axis=0))
        return bool((holm_at_half(fit.p_value) < FINDING_LEVEL).any())

    def export_state(self) -> State:
        """JSON values and numeric arrays, with masks packed into bits."""
        binary = self.outcomes.dtype == bool
        return vars(self) | {
            "n_topics": self.mentions.shape[1],
            "mentions": np.packbits(self.mentions, axis=1),
            "tested_mentions": np.packbits(self.tested_mentions, axis=1),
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

        def unpacked(name: str, n_columns: int, n_rows: int = n_rows) -> Array:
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
            unpacked("tested_mentions", n_topics, tested.sum()),
            state.array("covariates", (tested.sum(), None)) if tested.any() else np.zeros((0, 1)),
            state.value("held_out_only", bool),
            state.array("stability", (n_topics,)) if state.has("stability") else None,
            [Segmentation.from_state(part, n_rows) for part in state.sections("segmentations")],
        )


def _testing(corpus: Corpus, rows: Array, mentions: Array) -> dict[str, Any]:
    """The fields of `ThemeData` that test these rows."""
    covariates = np.log1p(corpus.n_words[rows], dtype=float)[:, None]
    if corpus.controls is not None and corpus.controls.shape[1] and rows.any():
        controls = design_matrix(corpus.controls, rows)[rows]
        covariates = np.hstack([covariates, controls.toarray()])
    return {"tested": rows, "tested_mentions": mentions[rows], "covariates": covariates}
