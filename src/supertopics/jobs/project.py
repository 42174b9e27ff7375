"""The project: a fit's rows, passages and themes, the user's edits, and what was found.

A fit makes one, every other job takes one and returns another, and an output folder keeps it.
"""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from supertopics.core import progress
from supertopics.core.arrays import Array, runs
from supertopics.core.codebook import Definition
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.options import DETECT, ReadOptions, spell
from supertopics.core.predictions import AssignedPassages
from supertopics.core.summary import TopicSummary
from supertopics.core.targets import KINDS
from supertopics.core.themes import Themes
from supertopics.evaluation.themes.evidence import ThemeData, assess_themes
from supertopics.jobs.coding import CheckedRows, Coding, requoted, theme_data, with_checks
from supertopics.jobs.database import Head, Source
from supertopics.jobs.files import EMBEDDINGS
from supertopics.jobs.log import (
    Drop,
    Edit,
    Log,
    Orphan,
    Step,
    additions,
    edits_between,
    relabelled,
    replay,
    rewordings,
)
from supertopics.jobs.tables import Documents, drivers_table
from supertopics.jobs.text_model import TextModel
from supertopics.models.base import Lesson, Taught, Teachable
from supertopics.models.columns import mentions_table
from supertopics.report import ReportData, regrouped
from supertopics.report.building import question_table
from supertopics.report.data import Topic
from supertopics.tables import Table
from supertopics.text.naming import readable

# In each, the checks are coded by a coder that learnt from the others.
_FOLDS = 5
_N_WORDS, _ROWS_AT_ONCE = 15, 20_000


@dataclass(frozen=True)
class Findings:
    """What follows from the themes. A folder may lack its metrics; its tables aren't read back.

    Attributes
    ----------
    page : all that the report is drawn from
    """

    page: ReportData
    metrics: dict[str, Any] | None
    drivers: pd.DataFrame | None = None
    gaps: pd.DataFrame | None = None
    shares: pd.DataFrame | None = None


@dataclass(frozen=True)
class FitTables:
    """What a fit finds once and for all. The tables have every topic, under no name yet.

    Attributes
    ----------
    source : the input's path, which saving must not replace
    """

    summary: TopicSummary
    topics: pd.DataFrame
    effects: pd.DataFrame
    suspects: pd.DataFrame
    source: Path | None
    reading: ReadOptions = DETECT


class Stamps(NamedTuple):
    """By which to tell whether another program has replaced a folder's files, or added a step."""

    files: list[object]
    head: Head | None


@dataclass(frozen=True)
class Origin:
    """The folder that a project was opened from, as it was then.

    Attributes
    ----------
    topics : topics.csv as the user left it, or None if it is gone
    themes : likewise themes.csv, or None if that is as it was written
    digests : of the tables as they were last written, by file name
    pending : steps that the app has saved after the project's own, and no other file has yet
    """

    folder: Path
    topics: Table | None
    stamps: Stamps
    digests: Mapping[str, str] = field(default_factory=dict)
    themes: Table | None = None
    pending: Log = ()
    source: Source = field(default_factory=Source)


@dataclass
class AtHand:
    """What a project and those made from it share in this process, and never save or pickle.

    Attributes
    ----------
    texts : of the rows, where the folder keeps none
    read : the rows as the model reads them, which is the slow part of recoding
    data : the table that `analyze` was given
    """

    texts: Corpus | None = None
    read: Corpus | None = None
    data: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return AtHand, ()


@dataclass(frozen=True)
class Project:
    """
    Attributes
    ----------
    fitted : the themes as the fit gave them. `themes` is these with the `log` replayed
    model : None if it was taken out of the folder
    coding, documents : as the coder has them, without the checks. None in a folder of format 1
    fit, origin : the first if it was fitted in this process, the second if it was opened
    """

    fitted: Themes
    log: Log
    model: TextModel | None
    coding: Coding | None
    documents: Documents | None
    findings: Findings
    fit: FitTables | None = None
    origin: Origin | None = None
    orphans: tuple[Orphan, ...] = ()
    at_hand: AtHand = field(default_factory=AtHand)

    @cached_property
    def themes(self) -> Themes:
        return replay(self.fitted, self.log)

    @cached_property
    def checked(self) -> CheckedRows:
        return CheckedRows.of(self.log, self.coding)

    @cached_property
    def standing(self) -> Coding:
        """The coding with the checks."""
        assert self.coding is not None
        return with_checks(self.coding, self.checked, self.themes, self.open_topics)

    @property
    def open_topics(self) -> Array:
        """(topics,) those that the user brought, or brought back, and wants in checked texts."""
        back = [e.topic for step in self.log for e in step.edits if isinstance(e, Drop)]
        return np.array(
            [n >= len(self.fitted) or t.in_codebook or n in back for n, t in enumerate(self.themes)]
        )

    @property
    def source(self) -> Path | None:
        """Where the file that was fitted was last seen."""
        return self.fit.source if self.fit else self.origin.source.path if self.origin else None

    @property
    def reading(self) -> ReadOptions:
        """The options that it was opened with."""
        return (
            self.fit.reading if self.fit else self.origin.source.reading if self.origin else DETECT
        )

    @property
    def label_checks(self) -> dict[int, str]:
        """By place in the input, from 0, the outcome that the user says is right."""
        if not (found := relabelled(self.log)) or not self.coding or self.coding.corpus is None:
            return {}
        pairs = zip(self.coding.corpus.positions.tolist(), self.coding.keys, strict=True)
        return {place: found[key] for place, key in pairs if key in found}

    def spellings(self) -> dict[float, str]:
        """Each number that the outcome takes, in order, as it is written. None of labels."""
        assert self.coding and self.model
        outcomes, kind = self.coding.rows.outcomes, KINDS.get(self.model.record().task or "")
        numbers = outcomes.values[outcomes.labelled & (outcomes.values.dtype != bool)]
        names = kind.value_names if kind else {}
        return {
            float(number): names.get(number) or f"{number:.12g}" for number in np.unique(numbers)
        }

    def written_outcomes(self) -> list[str]:
        """Each kept row's, spelt as those of `label_checks` are; blank for none."""
        assert self.coding is not None
        outcomes, spelt = self.coding.rows.outcomes, self.spellings()
        if outcomes.values.dtype == bool:
            labels = [*map(str, outcomes.labels)]
            return ["|".join(compress(labels, own)) for own in outcomes.values]
        pairs = zip(outcomes.values[:, 0].tolist(), outcomes.labelled, strict=True)
        return [spelt[number] if is_known else "" for number, is_known in pairs]

    @property
    def topics_file(self) -> Table | None:
        """topics.csv as the user left it in the folder that was opened."""
        return None if self.origin is None else self.origin.topics

    @property
    def learner(self) -> Teachable | None:
        """The estimator, if it codes by definitions."""
        estimator = self.model and self.model.estimator
        return estimator if isinstance(estimator, Teachable) and estimator.learns() else None

    def theme_data(self) -> ThemeData:
        assert self.coding is not None
        return theme_data(self.coding, self.standing, self.checked, self.themes)

    def checked_documents(self) -> Documents:
        assert self.documents is not None
        if not len(rows := self.checked.rows) or (corpus := self.standing.corpus) is None:
            return self.documents
        checks = corpus.positions[rows], self.standing.mentions[rows]
        return replace(self.documents, checks=checks)

    def mentions_table(self) -> pd.DataFrame | None:
        """mentions.csv, which has no rows for ready counts."""
        tables = list(self.mentions_tables())
        is_indexed = (
            tables and self.coding and self.coding.corpus and self.coding.corpus.index is not None
        )
        return pd.concat(tables, ignore_index=not is_indexed) if tables else None

    def mentions_tables(self) -> Iterator[pd.DataFrame]:
        """The same in batches. A folder of format 2 has none."""
        if self.coding is None or (corpus := self.coding.corpus) is None:
            return
        passages = self.standing.passages or AssignedPassages.none()
        for rows in runs(len(corpus), _ROWS_AT_ONCE):
            checked = self.checked.rows - rows[0]
            yield mentions_table(self.themes, corpus.take(rows), passages.take(rows), checked)

    def texts(self) -> Corpus:
        """The rows with their texts."""
        for corpus in (None if self.coding is None else self.coding.corpus, self.at_hand.texts):
            if corpus is not None and corpus.texts is not None:
                return corpus
        raise InputError(
            "This needs the texts, and none were kept: the fit had "
            f"{spell('quotes', False)} or ready counts, or is of an earlier release. Give the "
            f"file that was fitted to {spell('data')}."
        )

    def read(self, corpus: Corpus | None = None) -> Corpus:
        """The rows, or else other texts that are then cached nowhere, as the model reads them."""
        assert self.model is not None
        if corpus is not None:
            return self.model.estimator.prepare(corpus, self.model.vectorizer)
        if self.at_hand.read is None:
            estimator = copy(self.model.estimator)
            if self.origin and self.model.record().quotes and self.learner:
                estimator.set_params(cache_dir=self.origin.folder / EMBEDDINGS)
            self.at_hand.read = estimator.prepare(self.texts(), self.model.vectorizer)
        return self.at_hand.read

    def edited(self, edits: Iterable[Edit], summary: str) -> Self:
        """With these as a step of the log, if there are any."""
        step = Step(summary, tuple(edits))
        return self.with_log((*self.log, step) if step.edits else self.log)

    def with_themes(self, themes: Themes) -> Self:
        """Edited in whatever way leads to these."""
        return self.edited(edits_between(self.themes, themes), "Edited topics")

    def with_log(self, log: Log) -> Self:
        """Recoded as far as that calls for, and with the drivers and gaps estimated again."""
        project = replace(self, log=log)
        if all(topic.dropped for topic in project.themes):
            raise InputError("Every theme would be left out. Keep at least one.")
        if project.teaching != self.teaching:
            project = project.recoded().requoted(self.standing)
        return project.assessed()

    @cached_property
    def teaching(self) -> tuple[Any, ...]:
        """All of the log that bears on the coding."""
        checked = self.checked
        return checked.rows.tolist(), checked.checks, rewordings(self.log), additions(self.log)

    def _lesson(self) -> Lesson:
        assert self.coding is not None
        rows, checks = self.checked.rows, self.checked.checks
        # Copies and groups stay in one fold, which a text's digest then decides in any order.
        first = {self.coding.rows.clusters[row]: self.coding.keys[row].digest for row in rows}
        lots = [first[self.coding.rows.clusters[row]] for row in rows]
        added = [
            (Definition(add.name, add.description) if stands else Definition(""), add.sentiments)
            for add, stands in additions(self.log)
        ]
        return Lesson(
            rewordings(self.log),
            added,
            rows,
            np.unique(lots, return_inverse=True)[1] % _FOLDS,
            self.checked.known(len(self.themes)),
            [(n, sorted(topics)) for n, check in enumerate(checks) for topics, _ in check.marks],
        )

    def recoded(self) -> Self:
        if self.model is None:
            raise InputError("This needs the folder's model.zip. Put it back, or fit again.")
        if (learner := self.learner) is None:
            return self
        assert self.coding is not None and self.documents is not None
        corpus = self.read()
        with progress.task("Recoding"):
            taught = learner.taught(corpus, self._lesson())
        mentions = taught.passages.mentions(len(corpus), len(self.themes))
        more, earlier = len(self.themes) - len(self.coding.examples), self.coding.passages
        passages, stability = taught.passages, self.coding.stability
        if earlier is not None and len(earlier.row) == len(passages.row):
            passages = replace(passages, contribution=earlier.contribution)
        coding = replace(
            self.coding,
            mentions=mentions,
            stability=None
            if stability is None
            else np.pad(stability, (0, more), constant_values=1),
            examples=[*self.coding.examples, *[""] * more],
            passages=passages,
            unseen=taught.unseen,
            scores=taught.scores,
        )
        model = self.model.with_record(replace(self.model.record(), themes=self.themes))
        model.estimator = taught.estimator
        page = _with_new_topics(self.findings.page, taught, model, coding.rows.answered)
        return replace(
            self,
            model=model,
            coding=coding,
            documents=replace(self.documents, mentions=mentions, shares=taught.shares),
            findings=replace(self.findings, page=page),
        )

    def requoted(self, before: Coding) -> Self:
        assert self.model is not None and self.coding is not None
        clean = self.model.vectorizer.rules().clean
        page, examples = requoted(self.findings.page, before, self.standing, self.themes, clean)
        coding = replace(self.coding, examples=examples)
        return replace(self, coding=coding, findings=replace(self.findings, page=page))

    def assessed(self) -> Self:
        themes, model, metrics = self.themes, self.model, self.findings.metrics
        found = None if self.coding is None else assess_themes(self.theme_data(), themes)
        if model is not None:
            record = replace(model.record(), themes=themes)
            model = model.with_record(record if found is None else replace(record, wave=found.wave))
        findings = Findings(regrouped(self.findings.page, themes, found), metrics)
        if found is not None:
            coding = self.standing
            drivers = drivers_table(found.drivers, coding.examples, coding.mentions)
            page = replace(findings.page, n_texts=int(coding.rows.answered.sum()))
            if coding.corpus is not None:
                asked = question_table(coding.corpus, coding.passages, coding.rows, themes)
                page = replace(page, questions=asked)
            metrics = metrics and found.updated(metrics)
            findings = Findings(page, metrics, drivers, found.gaps.table, found.shares)
        return replace(self, model=model, findings=findings)


def _with_new_topics(page: ReportData, taught: Taught, model: TextModel, base: Array) -> ReportData:
    """What only a fit measures is left blank."""
    vocabulary = model.vectorizer.get_feature_names_out()
    for k in range(len(page.topics), taught.shares.shape[1]):
        weights = taught.estimator.topic_word_[k]
        words = [
            vocabulary[n] for n in np.argsort(-weights)[:_N_WORDS] if weights[n] > weights.min()
        ]
        share, own = float(taught.shares[base, k].mean()), model.themes().topics[k]
        blank: dict[str, Any] = dict.fromkeys(["coherence", "stability", "coefficient", "label"])
        blank |= {"distinctive": [], "documents": []}
        row = {"topic": k, "words": " ".join(words), "share": share}
        row |= {name: getattr(own, name) for name in ("name", "theme", "side", "sentiment")}
        page = replace(
            page,
            topics=[*page.topics, Topic(words=[*map(readable, words)], share=share, **blank)],
            topics_table=[*page.topics_table, dict.fromkeys(page.topics_table[0]) | row],
        )
    return page
