"""The sample that stands for a corpus too large to fit whole, and the scores of all its rows."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus, StoredTexts
from supertopics.core.notes import Note, notice
from supertopics.core.predictions import Predictions
from supertopics.core.splits import Split
from supertopics.core.state import to_json
from supertopics.evaluation.labels.prevalence import corpus_shares
from supertopics.evaluation.stats.clustered import independent_clusters
from supertopics.evaluation.stats.intervals import Scores
from supertopics.jobs.fitting import sample_rows
from supertopics.jobs.text_model import TextModel
from supertopics.models.predictions import in_the_targets_terms

# The fewest and the most rows drawn evenly. In between, the texts' length decides.
SAMPLE_ROWS, _CHARACTERS = (2_000, 50_000), 50e6
# These are also all that the model learns from. Their passages have a vector each, which takes
# fifty times the room of its characters.
ENCODED_ROWS, _ENCODED_CHARACTERS = (20_000, 80_000), 12e6
# So many are never sampled, however long they are.
WHOLE_ROWS = 50_000


def draw_sample(corpus: Corpus, split: Split, seed: int, *, encodes: bool) -> Array:
    """Sorted rows: all, unless they stay on a cluster, or are very many and the model `encodes`."""
    if isinstance(corpus.texts, StoredTexts):
        (fewest, most), part = SAMPLE_ROWS, _CHARACTERS / max(corpus.texts.n_characters, 1)
    elif encodes and len(corpus) > WHOLE_ROWS:
        (fewest, most), part = ENCODED_ROWS, _ENCODED_CHARACTERS / sum(map(len, corpus.given_texts))
    else:
        return np.arange(len(corpus))
    if len(corpus) <= (limit := int(min(max(part * len(corpus), fewest), most))):
        return np.arange(len(corpus))
    rows = np.random.default_rng(seed).choice(len(corpus), limit, replace=False)
    # Where labels are scarce or one is rare, an even sample has too few to test anything on.
    held_out, taught = split.held_out, split.trains & corpus.labelled
    wanted = [(held_out, limit // 5), (taught, limit // 5)]
    if encodes:  # Its sample is also what it learns from, which blank rows are no help with.
        wanted = [(held_out, limit // 6), (taught, limit * 3 // 4), (split.trains, limit * 3 // 4)]
    for part_of_split, least in wanted:
        lacking = max(least - int(part_of_split[rows].sum()), 0)
        others = np.setdiff1d(np.flatnonzero(part_of_split), rows, assume_unique=True)
        rows = np.union1d(rows, sample_rows(corpus, others, lacking, seed))
    return np.asarray(rows)


@dataclass(frozen=True)
class Sampling:
    """
    Attributes
    ----------
    measures : those entries of the metrics that are taken on all the rows
    is_coded : whether the sample taught the model, and all rows count in what follows from their
        mentions. Otherwise all rows taught it, and the sample stands for them in the report
    """

    n_sampled: int
    n_rows: int
    measures: dict[str, Any]
    is_coded: bool

    def note(self) -> Note:
        wording = (
            "The report, the effects, the baselines, the shares and the mentions come from a "
            "sample of {sampled:,} of the {rows:,} rows."
        )
        if self.is_coded:
            wording = (
                "The themes and the predictions are learnt from a sample of {sampled:,} of the "
                "{rows:,} rows, which the report's scores and the suspect labels are of too. Every "
                "row is coded, and counts in the shares, drivers and gaps."
            )
        sizes = {"sampled": self.n_sampled, "rows": self.n_rows}
        if (holdout := self.measures.get("holdout")) is None:
            return notice("sampled", wording, **sizes)
        name, score = next(iter(holdout.values.items()))
        if not self.is_coded:
            wording += " The baselines train on the sample only, which favours the model."
        wording += " On all {n:counted held-out row}, the model's {name} is {score:.3f}."
        return notice("sampled", wording, n=holdout.n, name=name, score=score, **sizes)

    def with_its_scores(self, metrics: dict[str, Any]) -> dict[str, Any]:
        """The page keeps the sample's scores, which its baselines and differences belong with."""
        entries = ["baselines", "differences", "controls", "topic_quality"]
        tables = ["effects.csv", "share in topics.csv"]
        used_for = [*entries, "overview", *tables, "themes.csv", "mentions.csv", "report.html"]
        if self.is_coded:
            used_for = [*entries, "topics_alone", *tables, "suspects.csv", "model.zip"]
        sample = {"rows": self.n_sampled, "used_for": used_for}
        own = {name: metrics[name] for name in ("holdout", "topics_alone")}
        return metrics | {"sample": sample | own} | dict(to_json(self.measures))


def measured_rows(corpus: Corpus, split: Split) -> Array:
    """Those that are held out and, for the labels' shares, the unlabelled."""
    has_labels = len(corpus.classes) > 0 and split.held_out.any()
    return np.asarray(split.held_out | (corpus.has_text & ~corpus.labelled & has_labels))


def measures_of(
    model: TextModel, corpus: Corpus, split: Split, parts: Sequence[Predictions]
) -> dict[str, Any]:
    """From what was said of the `measured_rows`, in order."""
    rows, tested = measured_rows(corpus, split), split.held_out
    said = in_the_targets_terms(corpus, model.estimator, Predictions.concatenate(parts))
    assert said.output is not None
    shares = None
    if (rows & ~tested).any():
        outputs = np.zeros((len(corpus), *said.output.shape[1:]))
        outputs[rows] = said.output
        shares = corpus_shares(corpus, split, outputs)[0]
    return {"holdout": scores_of(corpus, split, said.take(tested[rows])), "label_shares": shares}


def scores_of(corpus: Corpus, split: Split, said: Predictions) -> Scores:
    """`said` is of the held-out rows, in the target's terms."""
    tested = corpus.take(split.held_out)
    assert tested.target is not None
    return Scores.of(tested.target.statistics(said), independent_clusters(tested))


def brief(said: Predictions) -> Predictions:
    """Without the topics' shares and mentions."""
    return Predictions.without_topics(len(said.shares), said.output, said.chosen)


def for_one_thread(model: TextModel, **parameters: Any) -> TextModel:
    """A batch has one thread, and no use for a client."""
    sent = copy(model)
    sent.estimator = copy(model.estimator).set_params(n_jobs=1, scheduler=None, **parameters)
    return sent
