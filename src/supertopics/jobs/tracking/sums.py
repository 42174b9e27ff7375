"""All that is kept of a wave while it streams past, in memory that doesn't grow with it."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.labels import object_array
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.evaluation.drift import Tested, is_odd, outcomes_for
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.stats.intervals import distinct_texts
from supertopics.evaluation.themes.drivers import merge_topics
from supertopics.evaluation.themes.gaps import SegmentStatistics
from supertopics.jobs.tracking.sample import RandomRows
from supertopics.models.reference import output_labels
from supertopics.models.text_model import TextModel
from supertopics.text import find_duplicates

# Enough to find a subject of one text in a thousand, and a score to a hundredth.
_SAMPLED_ROWS = 20_000
_SAMPLED_CHARACTERS, _SAMPLED_OUTPUTS = 10_000_000, 1_000_000


class WaveSums:
    """Rows without text are counted in `n_rows` and nowhere else.

    Attributes
    ----------
    n_odd : texts unlike the training texts
    mentions : (groups,) how many texts mention each of `groups`
    predicted, actual : (outputs,) sums over the texts, and over the labelled ones
    totals : to set beside the model's own wave; None if it kept none
    texts, tested : samples of the texts with their mentions, and of the labelled rows as `Tested`
    """

    def __init__(self, model: TextModel) -> None:
        self._record = model.record()
        self.labels = output_labels(model.estimator)
        self.groups = self._record.wave.groups if self._record.wave else model.themes().groups()
        self.n_rows = self.n_texts = self.n_labelled = self.n_odd = 0
        self.mentions = np.zeros(len(self.groups))
        self.predicted: Array | None = None
        self.actual = np.zeros(len(self.labels))
        self.totals: SegmentStatistics | None = None
        self.texts = RandomRows(_SAMPLED_ROWS, _SAMPLED_CHARACTERS)
        self.tested = RandomRows(_SAMPLED_ROWS, _SAMPLED_OUTPUTS)

    def add(self, batch: Corpus, said: Predictions) -> None:
        """Count a batch of rows, with what the model said about them."""
        self.n_rows += len(batch)
        if not batch.has_text.any():
            return
        rows, said = batch.take(batch.has_text), said.take(batch.has_text)
        self.n_labelled += int(rows.labelled.sum())
        copies = find_duplicates(rows.texts).clusters
        units = distinct_texts(replace(rows, copies=copies)).codes + self.n_texts
        self._add_mentions(rows, said, units)
        self._add_predictions(rows, said, units)
        self.n_texts += len(rows)
        if said.novelty_scores is not None:
            self._add_odd(said.novelty_scores)

    def _add_odd(self, novelty_scores: Array) -> None:
        novelty, reference = self._record.novelty, self._record.reference
        if novelty is not None:
            odd = is_odd(novelty.rank(novelty_scores))
            # Novelty is calibrated inside the training rows; the held-out ones are a check on it.
            if reference is not None and reference.odd_from is not None:
                odd &= novelty_scores > reference.odd_from
            self.n_odd += int(odd.sum())

    def _add_mentions(self, rows: Corpus, said: Predictions, units: Array) -> None:
        mentions = ScoredCorpus(rows, Split(rows.has_text, ~rows.has_text), said).mentions
        by_group = sparse.csr_matrix(merge_topics(self.groups, mentions)).toarray() > 0
        self.mentions += by_group.sum(axis=0)
        sizes = np.array([len(text) for text in rows.texts])
        self.texts.add([object_array(rows.texts), by_group], sizes)
        if (wave := self._record.wave) is not None:
            outcomes = None if rows.target is None else outcomes_for(rows.target, wave.labels)
            totals = wave.count(mentions, outcomes, units)
            self.totals = totals if self.totals is None else self.totals + totals

    def _add_predictions(self, rows: Corpus, said: Predictions, units: Array) -> None:
        if said.output is None:
            return
        total = np.atleast_1d(said.output.sum(axis=0, dtype=float))
        self.predicted = total if self.predicted is None else self.predicted + total
        if rows.target is not None and (known := rows.labelled).any():
            tested = Tested.of(rows.target.take(known), self.labels, said.take(known), units[known])
            self.actual += tested.outcomes.sum(axis=0)
            self.tested.add(tested, np.full(known.sum(), len(self.labels)))
