"""Split the rows, count their words and fit an estimator; then once more, to test its topics."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from supertopics.core import progress
from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus, StoredTexts
from supertopics.core.errors import InputError, collecting_warnings, warn
from supertopics.core.memory import make_room
from supertopics.core.notes import caution
from supertopics.core.options import spell
from supertopics.core.splits import Fold, Split, scored_folds, split_rows, training_folds
from supertopics.evaluation.drift import Novelty
from supertopics.evaluation.topics.measures import topic_stability
from supertopics.jobs.settings import Settings, WordOptions
from supertopics.jobs.text_model import TextModel
from supertopics.models.base import TopicModel
from supertopics.models.predictions import predict_rows
from supertopics.text import Vectorizer
from supertopics.text.tokens.ngrams import Ngrams

# With fewer labelled rows, a split is lopsided by chance alone.
_ROWS_TO_JUDGE_A_SPLIT = 50


def hold_out(corpus: Corpus, share: float, seed: int) -> Split:
    if corpus.target is None:
        return Split(corpus.has_text, np.zeros_like(corpus.has_text))
    texts = corpus.take(corpus.has_text)
    assert texts.copies is not None
    among_texts = split_rows(
        texts.testable, texts.copies, share, strata=texts.strata, groups=texts.split_keys, seed=seed
    )
    trains, held_out = np.zeros((2, len(corpus)), dtype=bool)
    trains[corpus.has_text], held_out[corpus.has_text] = among_texts.trains, among_texts.held_out
    if not (trains & corpus.testable).any():
        raise InputError(
            "No labelled row is left to train on, because each is held out or repeats a held-out "
            f"text. Lower {spell('holdout')}, or choose another {spell('group')} or "
            f"{spell('time')} column."
        )
    split = Split(trains, held_out)
    if share and not held_out.any():
        wording = (
            "There are too few distinct labelled texts to hold any out, so there are no scores."
        )
        warn(caution("nothing_held_out", wording))
    for doubt in corpus.target.doubts(corpus.has_text, split):
        warn(doubt)
    if held_out.any() and corpus.labelled.sum() >= _ROWS_TO_JUDGE_A_SPLIT:
        _warn_of_a_lopsided_split(corpus, share, held_out)
    return split


def split_column(corpus: Corpus, split: Split) -> Array:
    """In documents.csv, `unlabelled` is any row whose target was neither trained on nor scored."""
    trained = split.trains if corpus.target is None else split.trains & corpus.labelled
    names = np.array(["unlabelled", "train", "holdout"], dtype=object)
    return np.asarray(names[trained + 2 * split.held_out])


def warn_of_a_dominant_text(corpus: Corpus, held_out: Array, non_answers: Array) -> None:
    """`non_answers` are the places in the input of those that the model knows for such."""
    assert corpus.copies is not None
    labelled = corpus.labelled
    if not held_out.any() or (n_labelled := int(labelled.sum())) < _ROWS_TO_JUDGE_A_SPLIT:
        return
    texts, sizes = np.unique(corpus.copies[labelled], return_counts=True)
    if sizes.max() >= max(10, 0.05 * n_labelled):
        copies = labelled & (corpus.copies == texts[sizes.argmax()])
        effect = "lean heavily on it" if held_out[copies].any() else "say nothing about it"
        is_known = np.isin(corpus.positions[copies], non_answers).any()
        wording = (
            "One text, first seen in row {row:,}, makes up {share:.0%} of the labelled rows. "
            "Copies stay on one side of the split, so the scores {effect}."
        ) + " If it stands for no answer, blank it." * (not is_known)
        row, most = int(corpus.positions[copies.argmax()]) + 1, float(sizes.max() / n_labelled)
        warn(caution("dominant_text", wording, row=row, share=most, effect=effect))


def _warn_of_a_lopsided_split(corpus: Corpus, share: float, held_out: Array) -> None:
    n_labelled, n_held_out = int(corpus.testable.sum()), int(held_out.sum())
    if not 0.5 < n_held_out / (share * n_labelled) < 2:
        wording = (
            "{found:.0%} of the labelled rows are held out, not {asked:.0%}, because groups, "
            "times and repeated texts are kept whole."
        )
        warn(caution("lopsided_split", wording, found=n_held_out / n_labelled, asked=share))


def count_words(
    corpus: Corpus, trains: Array, options: WordOptions, sample: Array | None = None
) -> tuple[Vectorizer, Corpus]:
    """Of texts that stay on a cluster, only the rows of `sample` may be brought here."""
    vectorizer = Vectorizer(**vars(options))
    if corpus.texts is None:
        return vectorizer.fit([""]), corpus
    if isinstance(corpus.texts, StoredTexts) and sample is not None:
        counts = corpus.texts.fit_and_count(vectorizer, trains, sample[trains[sample]])
        return vectorizer, replace(corpus, counts=counts)
    own, others = np.flatnonzero(trains), np.flatnonzero(~trains)
    parts = [
        vectorizer.fit_with_ngrams([corpus.texts[row] for row in own.tolist()]),
        vectorizer.count_with_ngrams([corpus.texts[row] for row in others.tolist()]),
    ]
    order = np.argsort(np.concatenate([own, others]))
    counts = sparse.vstack([counts for counts, _, _ in parts], format="csr")[order]
    ngrams = Ngrams.stack(ngrams for _, _, ngrams in parts).take(order)
    return vectorizer, replace(corpus, counts=counts, ngrams=ngrams)


_ROWS_OF_EVERY_LABEL = 5


def fit_rows(
    template: TopicModel, corpus: Corpus, vectorizer: Vectorizer, rows: Array, **parameters: Any
) -> TopicModel:
    """A fitted clone of `template`."""
    estimator: TopicModel = clone(template).set_params(**parameters)
    part = corpus.take(rows)
    make_room(len(part))
    estimator = estimator.fit_corpus(part, vectorizer)
    make_room(len(part))
    return estimator


def teachable_folds(
    corpus: Corpus, rows: Array, n_folds: int, seed: int, *, score_all: bool = False
) -> list[Fold]:
    """Folds of `rows` on which a model can be fitted. As with a holdout, no text is on both sides.

    Unless `score_all`, they validate on labelled rows only.
    """
    part = corpus.take(rows)
    known = np.ones(len(rows), dtype=bool) if part.target is None else part.labelled
    keys = {"strata": part.strata, "groups": part.split_keys, "copies": part.copies}
    cuts = training_folds(len(rows), n_folds, **keys, labelled=known, seed=seed)
    return [
        (rows[train], rows[validate])
        for train, validate in (cuts if score_all else scored_folds(cuts, known))
        if part.target is None or part.target.can_teach(train)
    ]


def sample_rows(corpus: Corpus, rows: Array, limit: int, seed: int) -> Array:
    """About `limit` of `rows`, labelled ones first, and with a few rows of every label."""
    if len(rows) <= limit:
        return rows
    shuffled = np.random.default_rng(seed).permutation(rows)
    kept = [shuffled[np.argsort(~corpus.labelled[shuffled], kind="stable")][:limit]]
    if corpus.target is not None and len(corpus.classes):
        by_label = corpus.target.outcomes[shuffled].T
        kept += [shuffled[applies][:_ROWS_OF_EVERY_LABEL] for applies in by_label]
    return np.unique(np.concatenate(kept))


# The same model fitted again, for the topics' stability and for the scale of novelty.

# A fit on this many rows finds the same topics as one on more would.
_MOST_ROWS = 20_000
# Fewer can't show where the strangest twentieth begins.
_FEWEST_UNSEEN_ROWS = 20
# Leaving out more than a fifth would make ordinary texts look stranger than they are.
_FEWEST_FOLDS, _MOST_FOLDS = 5, 10


class _Refit(NamedTuple):
    topic_word: Array  # over the first fit's words
    novelty_scores: Array | None  # of the rows that it left out


@dataclass(frozen=True)
class SecondFit:
    """It has another seed, leaves some training rows out, and is fitted only if it is needed."""

    model: TextModel
    corpus: Corpus
    trains: Array
    settings: Settings

    def stability(self) -> Array | None:
        """Each topic's agreement across the first fit's own runs, or else with this fit."""
        first, offers = self.model.estimator, self.model.estimator.offers()
        for stability in (offers.validation_stability, offers.topic_agreement):
            if stability is not None:
                return np.asarray(stability)
        if not self.settings.refit:
            wording = (
                "With {option}, the themes' stability is untested: another seed may not find them."
            )
            warn(caution("stability_untested", wording, option=spell("refit", False)))
            return None
        return topic_stability(first.topic_word_, [self._refit.topic_word])

    def novelty(self) -> Novelty | None:
        """From training texts as a model finds them that has not seen them."""
        novelty_scores = self.model.estimator.offers().validation_strangeness
        if novelty_scores is None and self.settings.refit and len(self._rows[1]):
            novelty_scores = self._refit.novelty_scores
        return None if novelty_scores is None else Novelty.calibrate(novelty_scores)

    @cached_property
    def _rows(self) -> tuple[Array, Array]:
        """Those that it trains on, and those that it leaves out."""
        seed = self.settings.seed
        rows = sample_rows(self.corpus, np.flatnonzero(self.trains), _MOST_ROWS, seed)
        n_folds = min(len(rows) // _FEWEST_UNSEEN_ROWS, _MOST_FOLDS)
        if n_folds >= _FEWEST_FOLDS:
            for fold in teachable_folds(self.corpus, rows, n_folds, seed, score_all=True):
                return fold
        return rows, rows[:0]

    @cached_property
    def _refit(self) -> _Refit:
        with progress.task("Refitting with another seed"), collecting_warnings(silent=True):
            try:
                return self._fit(*self._rows)
            except InputError:
                # A label or a word that the options insist on was only in the rows left out.
                return self._fit(np.flatnonzero(self.trains), self._rows[1][:0])

    def _fit(self, taught: Array, unseen: Array) -> _Refit:
        first, own_seed = self.model.estimator, self.model.estimator.random_state
        seed = (own_seed if isinstance(own_seed, Integral) else self.settings.seed) + 1
        corpus = self.corpus.take(np.concatenate([taught, unseen])).in_memory()
        trains = np.arange(len(corpus)) < len(taught)
        # With the first fit's vocabulary, the unseen rows would have too few unknown words.
        vectorizer, corpus = count_words(corpus, trains, self.settings.counting)
        corpus = first.prepare(corpus, vectorizer)
        parameters = {"n_topics": len(first.topic_word_), "random_state": seed}
        second: TopicModel = fit_rows(first, corpus, vectorizer, trains, **parameters)
        topics = pd.DataFrame(second.topic_word_, columns=vectorizer.get_feature_names_out())
        topics = topics.reindex(columns=self.model.vectorizer.get_feature_names_out(), fill_value=0)
        said = predict_rows(second, corpus.take(~trains)) if len(unseen) else None
        return _Refit(topics.to_numpy(), None if said is None else said.novelty_scores)
