"""Coding the rows outside a fit's sample, a batch at a time, on threads or on a cluster.

No vector outlives its batch, and a finished batch is a checkpoint.
"""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

import joblib
import numpy as np
from scipy import sparse

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts, runs
from supertopics.core.corpus import Corpus
from supertopics.core.memory import make_room
from supertopics.core.predictions import AssignedPassages, Predictions
from supertopics.core.splits import Split
from supertopics.core.state import to_json
from supertopics.evaluation.scored import ScoredCorpus
from supertopics.jobs.project import Project
from supertopics.jobs.sampling import Sampling, brief, for_one_thread, measured_rows, measures_of
from supertopics.jobs.settings import Settings
from supertopics.jobs.tables import Documents, WaitingTables, with_split_and_target
from supertopics.jobs.text_model import TextModel
from supertopics.models.base import Teachable
from supertopics.models.predictions import Coverage
from supertopics.models.running.checkpoints import Arrays, fingerprint
from supertopics.models.running.cluster import open_executor
from supertopics.models.running.executor import Job, Monitor

# Some seconds' work: what an interruption loses.
BATCH_ROWS = 2_000
_OF_A_MATRIX = ("data", "indices", "indptr", "shape")


@dataclass(frozen=True)
class _Coded:
    """What a model says of some rows, and their counts of its words."""

    said: Predictions
    passages: AssignedPassages
    counts: Counts

    def as_arrays(self) -> Arrays:
        arrays = {f"said.{name}": own for name, own in vars(self.said).items()}
        arrays |= {f"passages.{name}": own for name, own in vars(self.passages).items()}
        for name, own in ("counts", self.counts), ("confidences", self.passages.confidences):
            arrays |= {f"{name}.{part}": np.asarray(getattr(own, part)) for part in _OF_A_MATRIX}
        return {name: own for name, own in arrays.items() if isinstance(own, np.ndarray)}

    @classmethod
    def of_arrays(cls, arrays: Arrays) -> "_Coded":
        def section(name: str) -> Arrays:
            return {k.removeprefix(name): own for k, own in arrays.items() if k.startswith(name)}

        def matrix(name: str) -> Counts:
            *cells, shape = (arrays[f"{name}.{part}"] for part in _OF_A_MATRIX)
            return sparse.csr_matrix(tuple(cells), tuple(shape))

        passages = AssignedPassages(**section("passages."), confidences=matrix("confidences"))
        return cls(Predictions(**section("said.")), passages, matrix("counts"))

    def take(self, rows: Array) -> "_Coded":
        return _Coded(self.said.take(rows), self.passages.take(rows), self.counts[rows])

    def then(self, later: "_Coded") -> "_Coded":
        moved = replace(later.passages, row=later.passages.row + self.counts.shape[0])
        return _Coded(
            Predictions.concatenate([self.said, later.said]),
            AssignedPassages.concatenate([self.passages, moved]),
            sparse.vstack([self.counts, later.counts], "csr"),
        )


def _code(model: TextModel, texts: Corpus, monitor: Monitor) -> Arrays:
    with progress.reporting_to(None):
        corpus = model.read(texts, Coverage())
        said, _, passages = model.assess(corpus, np.zeros(len(corpus), bool))
    assert passages is not None
    monitor(len(corpus))
    return _Coded(said, replace(passages, typicality=None), corpus.counts).as_arrays()


@dataclass(frozen=True)
class Unsampled:
    """A whole corpus and its split, of which only the rows of `sample` have been read."""

    corpus: Corpus
    split: Split
    sample: Array

    def coded(
        self, model: TextModel, scored: ScoredCorpus, said: Predictions, settings: Settings
    ) -> tuple[ScoredCorpus, Documents, Sampling, TextModel]:
        """From the sample, and what the model `said` of it.

        The first has no topics' shares, and the last has the mean prediction of all the rows.
        """
        corpus, is_sampled = self.corpus, np.zeros(len(self.corpus), bool)
        is_sampled[self.sample] = True
        assert scored.passages is not None
        known = _Coded(said, replace(scored.passages, typicality=None), scored.corpus.counts)
        mentions = np.zeros((len(corpus), said.shares.shape[1]), np.uint8)
        answered = np.zeros(len(corpus), bool)
        batches, measured = runs(len(corpus), BATCH_ROWS), measured_rows(corpus, self.split)
        tables, kept = WaitingTables(), dict[int, _Coded]()
        weights = corpus.has_text * (1.0 if corpus.weights is None else corpus.weights)
        predicted = dict[int, Array]()

        def keep(place: int, new: Arrays | None) -> None:
            rows = batches[place]
            own = known.take(np.searchsorted(self.sample, rows[is_sampled[rows]]))
            if new is not None:
                order = np.argsort(np.argsort(~is_sampled[rows], kind="stable"))
                own = own.then(_Coded.of_arrays(new)).take(order)
            part = replace(corpus.take(rows), counts=own.counts)
            table = model.table_of(part, own.said)
            table = table.set_axis(rows) if corpus.index is None else table
            tables.add(with_split_and_target(table, part, self.split.take(rows)), place)
            assert own.said.mentions is not None
            if own.said.output is not None:
                predicted[place] = weights[rows] @ own.said.output / weights.sum()
            mentions[rows], answered[rows] = own.said.mentions, own.said.answers(part.has_text)
            passages = replace(own.passages, row=rows[own.passages.row])
            kept[place] = _Coded(brief(own.said).take(measured[rows]), passages, own.counts)

        unread = {n: own for n, rows in enumerate(batches) if len(own := rows[~is_sampled[rows]])}
        for place in set(range(len(batches))) - set(unread):
            keep(place, None)
        with closing(self._results(model, unread, settings)) as results:
            for place, result in results:
                keep(place, result)

        parts, measures = [kept.pop(place) for place in range(len(batches))], {}
        corpus = replace(corpus, counts=sparse.vstack([part.counts for part in parts], "csr"))
        if scored.supervised and self.split.held_out.any():
            measures = measures_of(model, corpus, self.split, [part.said for part in parts])
        none = np.empty((len(corpus), 0))
        whole = replace(
            scored,
            corpus=corpus,
            split=self.split,
            predictions=Predictions(
                none, none if scored.supervised else None, mentions=mentions, answered=answered
            ),
            passages=AssignedPassages.concatenate([part.passages for part in parts]),
        )
        sampling = Sampling(len(self.sample), len(corpus), measures, is_coded=True)
        if predicted and (reference := model.record().reference) is not None:
            mean = np.atleast_1d(sum(predicted[place] for place in sorted(predicted)))
            reference = replace(reference, predicted=mean)
            model = model.with_record(replace(model.record(), reference=reference))
        return whole, Documents(partial(iter, tables), mentions), sampling, model

    def _results(
        self, model: TextModel, unread: dict[int, Array], settings: Settings
    ) -> Generator[tuple[int, Arrays], None, None]:
        """Of each batch, by its place, as they finish."""
        fitting, estimator, places = settings.fitting, model.estimator, list(unread)
        assert isinstance(estimator, Teachable)
        # A worker may not see this machine's folders.
        cache = fitting.cache_dir if settings.quotes and fitting.scheduler is None else None
        checkpoints = fitting.checkpoint_dir if settings.quotes else None
        n_jobs = fitting.jobs if estimator.can_code_on_threads() else 1
        fit = checkpoints and joblib.hash(
            [estimator.export_state(), model.vectorizer.export_state()]
        )
        with open_executor(n_jobs, fitting.scheduler, checkpoints) as executor:
            shared, jobs = executor.share(for_one_thread(model, cache_dir=cache)), []
            for rows in unread.values():
                part = self.corpus.take(rows)
                texts = Corpus(
                    part.texts, column_ends=part.column_ends, text_columns=part.text_columns
                )
                key = fit and fingerprint([fit, texts.texts, to_json(texts.column_ends)])
                jobs.append(Job(f"row {rows[0] + 1:,} on", _code, (shared, texts), len(rows), key))
            with closing(executor.as_finished(jobs, "Coding the other rows")) as finished:
                for index, result in finished:
                    yield places[index], result

    def counted_in(self, project: Project) -> Project:
        """From one whose findings are still the sample's."""
        page = project.findings.page
        if page.labels and (target := self.corpus.target) is not None:
            sizes = target.outcomes[self.corpus.has_text].sum(axis=0).tolist()
            labels = [replace(label, n=n) for label, n in zip(page.labels, sizes, strict=True)]
            project = replace(
                project, findings=replace(project.findings, page=replace(page, labels=labels))
            )
        make_room(len(self.corpus))
        with progress.task("Evaluating all rows"):
            return project.assessed()
