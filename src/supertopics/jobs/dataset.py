"""The input's rows, and which of them train."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import InputError, warn
from supertopics.core.labels import Labels, Task, encode_labels
from supertopics.core.splits import Split, row_identities, split_rows
from supertopics.core.terminal import counted, listed
from supertopics.evaluation.study import split_keys
from supertopics.jobs.settings import Settings
from supertopics.models.base import NO_LABELS
from supertopics.tables import Corpus, corpus_from_values, read_corpus
from supertopics.text import Vectorizer, text_fingerprints


@dataclass(frozen=True)
class Dataset:
    """Every array has one entry per input row.

    Attributes
    ----------
    labelled : rows with both text and a target
    text_ids : equal for texts that repeat each other
    ready_counts : where the user gave counts in place of texts
    """

    corpus: Corpus
    labels: Labels | None
    has_text: Array
    labelled: Array
    text_ids: Array
    ready_counts: Counts | None = None

    @classmethod
    def of(cls, corpus: Corpus, ready_counts: Counts | None = None) -> "Dataset":
        if ready_counts is None:
            has_text = np.array([bool(text) for text in corpus.texts])
            text_ids = text_fingerprints(corpus.texts)
        else:
            has_text, text_ids = ready_counts.getnnz(axis=1) > 0, row_identities(ready_counts)
        return cls.of_hashes(corpus, has_text, text_ids, ready_counts)

    @classmethod
    def of_hashes(
        cls, corpus: Corpus, has_text: Array, text_ids: Array, ready_counts: Counts | None = None
    ) -> "Dataset":
        """Without looking at `corpus.texts`."""
        if not has_text.any():
            where = f" in {listed(corpus.text_columns)}" if corpus.text_columns else ""
            raise InputError(
                f"There is no usable text: every row of {corpus.source} is blank{where}."
            )
        labels, labelled = None, np.zeros_like(has_text)
        if (target := corpus.target) is not None:
            labels = None if target.task == "number" else encode_labels(target.values)
            labelled = has_text & (~np.isnan(target.values) if labels is None else labels.labelled)
            if not labelled.any():
                raise InputError(f"No row has both a text and a target. {NO_LABELS}")
            if labels is not None:
                # A label that only rows without text have can be neither learnt nor tested.
                seen = labels.indicator[has_text].any(axis=0)
                labels = Labels(
                    labels.classes[seen], labels.indicator[:, seen], labelled, labels.form
                )
        return cls(corpus, labels, has_text, labelled, text_ids, ready_counts)

    @property
    def task(self) -> Task | None:
        return None if self.corpus.target is None else self.corpus.target.task

    @property
    def numbers(self) -> Array | None:
        target = self.corpus.target
        return target.values if target is not None and target.task == "number" else None

    def targets(self, rows: Array) -> Array | None:
        return None if self.corpus.target is None else self.corpus.target.values[rows]

    def split_keys(self, rows: Array) -> Array | None:
        """The `groups` of `fit` and of the splits: moments if there are times, else groups."""
        times, groups = self.corpus.times, self.corpus.groups
        return split_keys(*(None if keys is None else keys[rows] for keys in (times, groups)))

    def strata(self, rows: Array) -> Array | None:
        return None if self.labels is None else self.labels.codes[rows]

    def split(self, share: float, seed: int) -> Split:
        rows = self.has_text
        among_texts = split_rows(
            self.labelled[rows],
            self.text_ids[rows],
            share if self.task else 0,
            strata=self.strata(rows),
            groups=self.split_keys(rows),
            seed=seed,
        )
        trains, held_out = np.zeros_like(rows), np.zeros_like(rows)
        trains[rows], held_out[rows] = among_texts.trains, among_texts.held_out
        if self.task and not (trains & self.labelled).any():
            raise InputError(
                "No labelled row is left to train on, because each is held out or repeats a "
                "held-out text. Lower --holdout, or choose another --group or --time column."
            )
        if share and self.task:
            self._warn_of_small_classes(trains, held_out)
            self._warn_of_a_lopsided_split(share, held_out)
        if self.numbers is not None:
            _warn_of_extreme_values(self.numbers[self.labelled])
        return Split(trains, held_out)

    def count(self, trains: Array, settings: Settings) -> tuple[Vectorizer, Counts]:
        """Counts for all rows, with a vocabulary learnt from those that train."""
        vectorizer, texts = Vectorizer(**settings.counting), self.corpus.texts
        if self.ready_counts is not None:
            return vectorizer.fit([""]), self.ready_counts
        learnt = vectorizer.fit_transform([texts[row] for row in np.flatnonzero(trains)])
        if trains.all():
            return vectorizer, learnt
        others = vectorizer.transform([texts[row] for row in np.flatnonzero(~trains)])
        stacked_order = np.concatenate([np.flatnonzero(trains), np.flatnonzero(~trains)])
        return vectorizer, sparse.vstack([learnt, others], format="csr")[np.argsort(stacked_order)]

    def _warn_of_a_lopsided_split(self, share: float, held_out: Array) -> None:
        n_labelled, n_held_out = int(self.labelled.sum()), int(held_out.sum())
        if n_held_out == 0 or n_labelled < 50:
            return
        texts, sizes = np.unique(self.text_ids[self.labelled], return_counts=True)
        if sizes.max() >= max(10, 0.05 * n_labelled):
            copies = self.labelled & (self.text_ids == texts[sizes.argmax()])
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

    def _warn_of_small_classes(self, trains: Array, held_out: Array) -> None:
        if not held_out.any():
            warn(
                "There are too few distinct labelled texts to hold any out, so there are no scores."
            )
        elif self.labels is not None:
            for rows, consequence in (
                (held_out, "have no held-out row, being too rare to split, so they are untested"),
                (trains, "have no training row, so they can't be predicted"),
            ):
                absent = self.labels.classes[~self.labels.indicator[rows].any(axis=0)]
                if len(absent):
                    warn(f"These labels {consequence}: {listed(absent.tolist())}.")


def _warn_of_extreme_values(numbers: Array) -> None:
    squares = np.sort((numbers - numbers.mean()) ** 2)
    few = -(-len(numbers) // 100)
    if len(numbers) >= 50 and squares[-few:].sum() > 0.6 * squares.sum():
        warn(
            f"The most extreme {counted(few, 'value')} of the target "
            f"{'holds' if few == 1 else 'hold'} {squares[-few:].sum() / squares.sum():.0%} of its "
            f"variance: it runs from {numbers.min():g} to {numbers.max():g}, with a median of "
            f"{np.median(numbers):g}. The fit and its scores rest on them, so intervals will be "
            "very wide. Check them, or fit the target's logarithm."
        )


def read_dataset(data: Any, settings: Settings, *, wants_target: bool = True) -> Dataset:
    """From a path, a table, texts, or counts with a vocabulary."""
    counts = _ready_counts(data, settings)
    details = {"id": settings.id, "group": settings.group, "time": settings.time}
    common: dict[str, Any] = {"task": settings.task, "options": settings.reading}
    if counts is None and _is_table(data):
        return Dataset.of(_read_table(data, settings, details, common, wants_target))
    texts = data if counts is None else [""] * counts.shape[0]
    for option, value in {"target": settings.target, **details}.items():
        if isinstance(value, str | int):
            raise InputError(
                f"{option}={value!r} names a column, but the data is not a table. "
                "Give one value per text instead."
            )
    corpus = corpus_from_values(
        texts, target=settings.target, controls=settings.control, **details, **common
    )
    return Dataset.of(corpus if counts is None else replace(corpus, source="the counts"), counts)


def column_keys(settings: Settings) -> dict[str, list[str | int]]:
    """The columns of a table that each option names."""
    keys, repeatable = {}, ("text", "target", "control")
    for option in (*repeatable, "id", "group", "time"):
        value = getattr(settings, option)
        several = option in repeatable and isinstance(value, list | tuple | pd.Index)
        keys[option] = [] if value is None else list(value) if several else [value]
        if not all(isinstance(key, str | int) for key in keys[option]):
            raise InputError(
                f"With a table, {option} must name a column; got a {type(value).__name__}. "
                "To give values instead, pass the texts themselves as the data."
            )
    return keys


def _read_table(
    data: Any,
    settings: Settings,
    details: dict[str, Any],
    common: dict[str, Any],
    wants_target: bool,
) -> Corpus:
    keys = column_keys(settings)
    corpus = read_corpus(
        data,
        text=keys["text"],
        target=keys["target"],
        controls=keys["control"],
        default_target=wants_target,
        **details,
        **common,
    )
    name = data.attrs.get("source") if isinstance(data, pd.DataFrame) else None
    return replace(corpus, source=name) if isinstance(name, str) else corpus


def _is_table(data: Any) -> bool:
    if isinstance(data, str | os.PathLike | pd.DataFrame):
        return True
    if not hasattr(data, "__len__") or isinstance(data, dict | bytes) or hasattr(data, "columns"):
        raise InputError(
            "The data must be a path, a pandas DataFrame, a list of texts, or counts; "
            f"got a {type(data).__name__}."
        )
    return isinstance(data, list | tuple) and any(isinstance(row, dict) for row in data[:1])


def _ready_counts(data: Any, settings: Settings) -> Counts | None:
    dense = isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "biuf"
    if not (dense or sparse.issparse(data)):
        return None
    vocabulary = settings.counting.get("vocabulary")
    if vocabulary is None or len(vocabulary) != data.shape[1]:
        raise InputError(
            f"Ready counts need a vocabulary with one word for each of their {data.shape[1]} "
            f"columns; got {'none' if vocabulary is None else len(vocabulary)}."
        )
    counts = sparse.csr_matrix(data, dtype=np.float64, copy=True)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    if not (np.isfinite(counts.data) & (counts.data > 0)).all():
        raise InputError("Ready counts must be finite and not negative.")
    return counts
