"""One pass over a new wave: its batches, and the sums and samples that are kept of them."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, collecting_warnings
from supertopics.core.labels import object_array
from supertopics.core.notes import Note, notice
from supertopics.core.options import spell
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.targets import Numbers
from supertopics.core.terminal import listed
from supertopics.evaluation.drift import Tested, is_odd, outcomes_for
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.stats.clustered import distinct_texts
from supertopics.evaluation.themes.drivers import merge_topics
from supertopics.evaluation.themes.gaps import SegmentStatistics
from supertopics.jobs.predict import read_new_rows, remembered_reading
from supertopics.jobs.reading import column_keys
from supertopics.jobs.settings import Settings
from supertopics.jobs.text_model import TextModel
from supertopics.models.base import TopicClassifier
from supertopics.models.fit_record import output_labels
from supertopics.models.predictions import Coverage
from supertopics.tables import TargetCells, as_pandas
from supertopics.text import find_duplicates
from supertopics.text.inputs import as_texts


class WaveReader:
    """What it learns about the input is complete once `batches` has run out.

    Attributes
    ----------
    source : the file's base name, or words such as "a DataFrame"
    """

    def __init__(self, model: TextModel, data: Any, settings: Settings) -> None:
        self._model, self._data, self._settings = model, as_pandas(data), settings
        self._asked = column_keys(settings)["target"]
        self._cells = TargetCells(self._asked or model.record().target_columns)
        self._task = model.record().task or _task_of(model)
        self._coverage = Coverage()
        self._notes: list[Note] = []
        self._target_notes: list[Note] = []
        self._target_name: str | None = None
        self._other_labels: set[str] = set()
        self.source = "a list"

    @property
    def has_target(self) -> bool:
        """Whether the outcome's columns have been found."""
        return self._cells.found

    def batches(self) -> Iterator[Corpus]:
        """The rows, ready for the estimator."""
        data, settings = self._data, self._settings
        if not isinstance(data, str | os.PathLike | pd.DataFrame):
            index = data.index if isinstance(data, pd.Series) else None
            data = pd.DataFrame({"text": as_texts(data)}, index=index)
            data.attrs["source"], settings = self.source, replace(settings, text=["text"])
        for batch in read_new_rows(self._model, data, settings, self._coverage, self._cells):
            self.source, self._notes = batch.source, batch.notes
            if self._asked and not self._cells.found:
                raise InputError(
                    f"{batch.source} has no column {listed(self._asked)}. Name the outcome's "
                    f"column with {spell('target')}, or leave that out if the wave has none."
                )
            yield self._with_target(batch) if self._cells.found else batch

    def about(self, doubts: list[Note]) -> dict[str, Any]:
        """The part of metrics.json that says what was read. `doubts` were raised on the way."""
        notes = [*self._notes, *self._target_notes, *doubts, *self._coverage.notes()]
        if self._cells.keys and not self._cells.found:
            wording = (
                "The wave has no column {columns}, so its outcome is unknown. If it has another "
                "name, give {option}."
            )
            columns = listed(self._cells.keys)
            notes.append(notice("no_outcome", wording, columns=columns, option=spell("target")))
        if self._other_labels:
            wording = (
                "The model doesn't know {n:counted label} of this wave, and can't predict {labels}."
            )
            others = sorted(self._other_labels)
            notes.append(notice("other_labels", wording, n=len(others), labels=listed(others)))
        with collecting_warnings(silent=True) as cautions:
            if self._model.record().reference is None:  # which would judge the words better
                self._coverage.warn_if_poor()
        named = {"source": self.source, "task": self._task, "target": self._target_name}
        return named | {"notes": notes, "cautions": cautions}

    def _with_target(self, batch: Corpus) -> Corpus:
        notes: list[Note] = []
        options = remembered_reading(self._model, self._settings)
        known: set[str] = set()
        if is_classifier := isinstance(self._model.estimator, TopicClassifier):
            known = set(map(str, output_labels(self._model.estimator)))
        if (target := self._cells.parse_latest(self._task, options, notes, known)) is None:
            return batch
        # Later batches would repeat these notes with other counts.
        if self._target_name is None:
            self._target_name, self._target_notes = target.name, notes
        if is_classifier:
            self._other_labels |= set(map(str, target.classes.tolist())) - known
        return replace(batch, target=target)


def _task_of(model: TextModel) -> str:
    """For a model that didn't record it."""
    return model.estimator.task() if isinstance(model.estimator, TopicClassifier) else Numbers.task


class RandomRows:
    """Every row draws a lot, and those with the lowest stay while they fit.

    Attributes
    ----------
    columns : of the rows kept, in the order that they came; empty until some have
    """

    def __init__(self, most_rows: int, most_size: float) -> None:
        self.columns: list[Array] = []
        self._most_rows, self._most_size = most_rows, most_size
        self._lots, self._sizes = np.empty(0), np.empty(0)
        self._bar = np.inf  # the lowest lot that was turned away
        self._random = np.random.default_rng(0)

    def __len__(self) -> int:
        return len(self._lots)

    def add(self, columns: Sequence[Array], sizes: Array) -> None:
        """Offer some rows, each of a size in the unit of `most_size`."""
        lots = np.concatenate([self._lots, self._random.random(len(sizes))])
        sizes = np.concatenate([self._sizes, sizes])
        order = np.argsort(lots)
        n_fit = int(np.searchsorted(np.cumsum(sizes[order]), self._most_size, side="right"))
        if (n_kept := min(max(n_fit, 1), self._most_rows)) < len(lots):
            self._bar = min(self._bar, lots[order[n_kept]])
        kept = lots < self._bar
        earlier = self.columns or [column[:0] for column in columns]
        self.columns = [np.concatenate(pair)[kept] for pair in zip(earlier, columns, strict=True)]
        self._lots, self._sizes = lots[kept], sizes[kept]


# Enough to find a subject of one text in a thousand, and a score to a hundredth.
_SAMPLED_ROWS = 20_000
_SAMPLED_CHARACTERS, _SAMPLED_OUTPUTS = 10_000_000, 1_000_000


class WaveSums:
    """Rows without text are counted in `n_rows` and nowhere else.

    Attributes
    ----------
    n_answers : the texts that are no non-answers, and so the base of shares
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
        self.n_rows = self.n_texts = self.n_answers = self.n_labelled = self.n_odd = 0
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
        copies = find_duplicates(rows.given_texts).clusters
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
        answered = said.answers(rows.has_text)
        by_group, texts = (
            merge_topics(self.groups, mentions[answered]),
            rows.take(answered).given_texts,
        )
        self.n_answers += len(texts)
        self.mentions += by_group.sum(axis=0)
        sizes = np.array([len(text) for text in texts])
        self.texts.add([object_array(texts), by_group], sizes)
        if (wave := self._record.wave) is not None:
            outcomes = None if rows.target is None else outcomes_for(rows.target, wave.labels)
            totals = wave.count(mentions, outcomes, units, answered)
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
