"""One pass over a new wave: its batches, and all that is kept of them to compare it by."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, Protocol

import numpy as np
import pandas as pd
from sklearn import config_context

from supertopics.core import progress
from supertopics.core.arrays import Array, weights_of
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, collecting_warnings, warn
from supertopics.core.labels import object_array
from supertopics.core.notes import Note, caution, notice
from supertopics.core.options import spell
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.state import Checked, Saved, to_json
from supertopics.core.targets import KINDS, Numbers
from supertopics.core.targets.numbers import winsorised
from supertopics.core.terminal import listed
from supertopics.core.themes import Group
from supertopics.evaluation import drift
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.evaluation.stats.clustered import Clusters, distinct_texts
from supertopics.evaluation.stats.regression import Sample
from supertopics.evaluation.stats.totals import SufficientStatistics
from supertopics.evaluation.themes.drivers import merge_topics
from supertopics.jobs.predict import read_new_rows, remembered_reading, wave_weight
from supertopics.jobs.reading import column_keys
from supertopics.jobs.record import non_answer_notes, private_notes, worded
from supertopics.jobs.settings import Settings
from supertopics.jobs.tables import WaitingTables
from supertopics.jobs.text_model import TextModel
from supertopics.jobs.tracking.subjects import NewSubjects, learner_of, new_subjects
from supertopics.models.base import TopicClassifier
from supertopics.models.fit_record import output_labels
from supertopics.models.predictions import Coverage
from supertopics.tables import TargetCells, as_pandas
from supertopics.text import find_duplicates, placeholder_rows
from supertopics.text.inputs import as_texts


@dataclass(frozen=True)
class LabelledRows(Saved):
    """Some of a wave's rows, with their outcomes and their numbers of known words."""

    given_sizes = ("outputs",)
    rows: Annotated[Array, Checked("rows", dtype=np.int64, low=0)]
    outcomes: Annotated[Array, Checked("rows", "outputs")]
    n_words: Annotated[Array, Checked("rows", low=0)]


@dataclass(frozen=True)
class CodedWave(Saved):
    """What a model made of a wave. It holds no text, and serves under any grouping of the topics.

    Attributes
    ----------
    units : equal for rows that aren't independent
    tested : a sample of the labelled answers; None without any
    holders : for the `searched` rows, who speaks of each of the subjects in `about`
    apart : their mentions outside those subjects' passages; None unless the model can tell
    about : the part of metrics.json that no renaming or merging of themes changes
    """

    given_sizes = ("outputs",)
    mentions: Annotated[Array, Checked("rows", "topics", dtype=np.uint8)]
    answered: Annotated[Array, Checked("rows", dtype=bool)]
    units: Annotated[Array, Checked("rows", dtype=np.int64)]
    weights: Annotated[Array | None, Checked("rows", low=0)]
    outcomes: Annotated[SufficientStatistics, Checked("outputs")]
    tested: Annotated[LabelledRows | None, Checked("outputs")]
    searched: Annotated[Array, Checked("searched", dtype=np.int64, low=0)]
    holders: Annotated[Array, Checked("searched", "subjects", dtype=bool, optional=True)]
    apart: Annotated[Array | None, Checked("searched", "topics", dtype=np.uint8)]
    about: dict[str, Any]

    def totals(self, groups: Sequence[Group]) -> SufficientStatistics:
        base = self.answered
        by_group = merge_topics(groups, self.mentions[base])
        return SufficientStatistics.of(by_group, self.units[base], weights_of(self.weights, base))

    def sample(self, groups: Sequence[Group], *, of_labels: bool) -> Sample | None:
        """To estimate effects on, as a fit does, but without its controls."""
        if (tested := self.tested) is None:
            return None
        return Sample(
            merge_topics(groups, self.mentions[tested.rows]),
            tested.outcomes > 0 if of_labels else winsorised(tested.outcomes[:, 0])[:, None],
            Clusters.of(len(self.units), self.units, weights=self.weights).take(tested.rows),
            np.log1p(tested.n_words)[:, None],
        )


class Reader(Protocol):
    """A wave's rows, from the user's data or from where they were kept."""

    @property
    def has_target(self) -> bool: ...

    def batches(self) -> Iterator[Corpus]: ...

    def about(self, doubts: list[Note]) -> dict[str, Any]: ...


def code_wave(model: TextModel, reader: Reader, *, quotes: bool) -> tuple[CodedWave, WaitingTables]:
    """Also the tables of documents.csv."""
    sums, documents, has_target = WaveSums(model), WaitingTables(), None
    with private_notes(quotes=quotes), config_context(transform_output="default"):
        with (
            collecting_warnings(silent=True) as doubts,
            progress.task("Coding rows") as advance,
            progress.reporting_to(None),
        ):
            for batch in map(partial(_without_placeholders, model), reader.batches()):
                said = model.infer(batch)
                sums.add(batch, said)
                table = model.table_of(batch, said)
                # All batches must have the same columns, so the first decides.
                if has_target := reader.has_target if has_target is None else has_target:
                    values = batch.target and batch.target.values
                    table.insert(table.columns.get_loc("prediction"), "target", values)
                documents.add(table)
                advance(len(batch))
        return sums.coded(reader.about(doubts), quotes=quotes), documents


def _without_placeholders(model: TextModel, batch: Corpus) -> Corpus:
    """As in the fit, so that the two have the same base."""
    if model.vectorizer.rules().boilerplate is None:
        return batch
    return replace(batch, has_text=batch.has_text & ~placeholder_rows(batch.given_texts))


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
        self._weight = wave_weight(model, settings)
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
            self._weight = settings.weight and self._weight  # Bare texts have no such column.
        wanted = self._coverage, self._cells, self._weight
        for batch in read_new_rows(self._model, data, settings, *wanted):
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
        if (self._model.record().weight_column is None) != (self._weight is None):
            one, other = ("this wave", "the fit") if self._weight else ("the fit", "this wave")
            wording = "Only {one} is weighted, and not {other}. That alone can look like a change."
            notes.append(caution("unweighted", wording, one=one, other=other))
            warn(notes[-1])
        return named | {
            "weight": self._weight,
            "notes": worded(notes),
            "cautions": worded(cautions),
        }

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
    estimator = model.estimator
    return estimator.link().task if isinstance(estimator, TopicClassifier) else Numbers.task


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
    """A row without an answer counts only in the outcome."""

    def __init__(self, model: TextModel) -> None:
        self._model, self._record = model, model.record()
        self._labels = output_labels(model.estimator)
        self._outcome_labels = self._record.wave.labels if self._record.wave else self._labels
        self._rows: list[list[Array]] = []
        self._only_batch: Corpus | None = None
        self._n_rows = self._n_texts = self._n_labelled = self._n_odd = 0
        self._outcomes = SufficientStatistics.of(np.empty((0, len(self._outcome_labels))))
        self._predicted = self._actual = SufficientStatistics.of(np.empty((0, len(self._labels))))
        # A draft takes fewer, and may have to encode them again.
        n_searched = _SAMPLED_ROWS // (2 if learner_of(model) else 1)
        self._searched = RandomRows(n_searched, _SAMPLED_CHARACTERS)
        self._tested = RandomRows(_SAMPLED_ROWS, _SAMPLED_OUTPUTS)
        self._labelled = RandomRows(_SAMPLED_ROWS, _SAMPLED_OUTPUTS)

    def add(self, batch: Corpus, said: Predictions) -> None:
        """Count a batch of rows, with what the model said about them."""
        self._only_batch, self._columns = None if self._rows else batch, batch.text_columns
        has_text, answered = batch.has_text, said.answers(batch.has_text)
        copies = find_duplicates(batch.given_texts).clusters
        units = distinct_texts(replace(batch, copies=copies)).codes + self._n_rows
        mentions = ScoredCorpus(batch, Split(has_text, ~has_text), said).mentions
        weights = [] if batch.weights is None else [batch.weights]
        self._rows.append([mentions.astype(np.uint8), answered, units, *weights])

        texts, rows = batch.take(answered).given_texts, np.flatnonzero(answered)
        ends = [] if batch.column_ends is None else [batch.column_ends[rows]]
        sizes = np.array([len(text) for text in texts])
        self._searched.add([rows + self._n_rows, object_array(texts), *ends], sizes)
        if (target := batch.target) is not None:
            outcomes, known = drift.outcomes_for(target, self._outcome_labels), target.labelled
            self._outcomes += _totals(outcomes, batch, units, known)
            own = np.flatnonzero(answered & batch.testable)
            columns = [own + self._n_rows, outcomes[own], batch.n_words[own].astype(float)]
            self._labelled.add(columns, np.full(len(own), outcomes.shape[1]))
        if said.output is not None:
            self._add_predictions(batch, said, units)
        if said.novelty_scores is not None:
            self._add_odd(said.novelty_scores[has_text])
        self._n_rows += len(batch)
        self._n_texts += int(has_text.sum())
        self._n_labelled += int(batch.labelled.sum())

    def _add_predictions(self, batch: Corpus, said: Predictions, units: Array) -> None:
        output = np.asarray(said.output).reshape(len(batch), -1)
        self._predicted += _totals(output, batch, units, batch.has_text)
        if batch.target is not None and (known := batch.labelled).any():
            rows = said.take(known), units[known], weights_of(batch.weights, known)
            tested = drift.Tested.of(batch.target.take(known), self._labels, *rows)
            self._actual += SufficientStatistics.of(tested.outcomes, weights=tested.weights)
            self._tested.add(tested, np.full(known.sum(), len(self._labels)))

    def _add_odd(self, novelty_scores: Array) -> None:
        novelty, reference = self._record.novelty, self._record.reference
        if novelty is not None:
            odd = drift.is_odd(novelty.rank(novelty_scores))
            # Novelty is calibrated inside the training rows; the held-out ones are a check on it.
            if reference is not None and reference.odd_from is not None:
                odd &= novelty_scores > reference.odd_from
            self._n_odd += int(odd.sum())

    def coded(self, about: dict[str, Any], *, quotes: bool) -> CodedWave:
        """`about` has the wave's `source`, `task`, `target`, `notes` and the `cautions` so far."""
        if not self._searched:
            raise InputError(
                f"There is no usable text: every row of {about['source']} is blank or a non-answer."
            )
        mentions, answered, units, *weighted = map(np.concatenate, zip(*self._rows, strict=True))
        weights, searched = next(iter(weighted), None), self._searched.columns[0]
        with progress.task("Looking for new subjects"), progress.reporting_to(None):
            subjects = self._subjects(weights_of(weights, searched), quotes=quotes)
        cautions, score = self._judged(about["task"])
        cautions += subjects.cautions + about["cautions"]
        cautions += drift.novelty_caution(self._n_odd, self._n_texts)
        n_non_answers = self._n_texts - int(answered.sum())
        read = {"rows": self._n_rows, "with_text": self._n_texts, "non_answers": n_non_answers}
        found = {
            "read": read | {"labelled": self._n_labelled},
            "trusted": not cautions,
            "cautions": worded(cautions),
            "notes": worded([*about["notes"], *non_answer_notes(n_non_answers, self._n_texts)]),
            "new_topics": subjects.records,
            "predictions": self._predictions(),
            "score": score,
        }
        rows = mentions, answered, units, weights
        tested = LabelledRows(*self._labelled.columns) if self._labelled else None
        sample = tested, searched, subjects.holders, subjects.apart
        return CodedWave(*rows, self._outcomes, *sample, to_json(about | found))

    def _subjects(self, weights: Array | None, *, quotes: bool) -> NewSubjects:
        rows, texts, *ends = self._searched.columns
        columns: dict[str, Any] = {"column_ends": next(iter(ends), None), "weights": weights}
        sample = Corpus(texts.tolist(), text_columns=self._columns, **columns)

        def read(some: Array) -> Corpus:
            if self._only_batch is None:
                return self._model.read(sample.take(some), Coverage())
            return self._only_batch.take(rows[some])

        return new_subjects(self._model, sample, read, quotes=quotes)

    def _judged(self, task: str) -> tuple[list[Note], dict[str, Any] | None]:
        """What the labelled rows say against the predictions, and their score."""
        if not self._tested:
            return [], None
        before = self._record.reference.errors if self._record.reference else None
        errors = drift.Errors.of(task, drift.Tested(*self._tested.columns))
        name = KINDS[task].score_names[0]
        return (
            drift.bias_caution(errors, before, self._labels) + drift.error_caution(errors, before),
            {"name": name, "value": errors.score, "before": before and before.score},
        )

    def _predictions(self) -> list[dict[str, Any]]:
        if not self._predicted.n:
            return []
        table = pd.DataFrame({"label": self._labels, "predicted": self._predicted.mean})
        before = self._record.reference and self._record.reference.predicted
        table = table.assign(predicted_before=before, actual=self._actual.mean)
        return list(table.to_dict("records"))


def _totals(values: Array, batch: Corpus, units: Array, rows: Array) -> SufficientStatistics:
    return SufficientStatistics.of(values[rows], units[rows], weights_of(batch.weights, rows))
