"""Passage topics as scikit-learn estimators on raw texts."""

import copy
from abc import abstractmethod
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
import sklearn
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted, column_or_1d

from supertopics.core.arrays import Array
from supertopics.core.codebook import Definition
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.labels import Labels
from supertopics.core.predictions import SENTIMENTS, AssignedPassages, Predictions
from supertopics.core.state import SavedState, State
from supertopics.legacy.mixture import MixtureTopics
from supertopics.models.base import (
    Assessed,
    Contributions,
    Lesson,
    Taught,
    Teachable,
    TopicClassifier,
    TopicModel,
    check_groups,
)
from supertopics.models.checks import check_codebook, check_length, check_topics, check_whole_number
from supertopics.models.exclusivity import lean_to_exclusive
from supertopics.models.label_hierarchy import check_parents
from supertopics.models.passages.coded import CodedTopics, Coding, allot_topics
from supertopics.models.passages.coder import Coder
from supertopics.models.passages.fitted import FittedPassages, Response
from supertopics.models.passages.labels import LabelResponse
from supertopics.models.passages.linear import LinearScorer
from supertopics.models.passages.numbers import NumberResponse
from supertopics.models.passages.reading import EmbeddedPassages, Reader, Resources
from supertopics.models.passages.rising import rising_themes
from supertopics.models.passages.sentiment import NEUTRAL
from supertopics.models.passages.training import (
    Trained,
    Training,
    draft_from_uncoded,
    train_labels,
    train_number,
    train_topics,
)
from supertopics.models.running.executor import one_blas_thread
from supertopics.text import Vectorizer
from supertopics.text.inputs import as_texts
from supertopics.text.tokens.ngrams import Tfidf

_SIDES = np.array(["", "higher", "lower"], dtype=object)
_N_RUNS = 3
# Keeps every word's weight above zero, and far below that of a word seen once.
_SMOOTHING = 0.01
# A theme of the codebook is unsupported if it has fewer mentions.
_LEAST_MENTIONS = 3
_MOST_SEARCHED = 3_000


class PassageModel(Teachable, TopicModel):
    """The parameters, reading and saving. Each estimator supplies its target and its training."""

    mention_rule = (
        "A text mentions a theme if one of its sentences or clauses is about it. A passage may be "
        "about several themes, or none."
    )
    vocabulary_: Array
    _model: FittedPassages
    # As saved, so that the encoder is looked for only when it is used, and where `encoder` says.
    _reader: State
    _kept: Sequence[tuple[Definition, str]] = ()
    _parents: Sequence[tuple[str, str]] = ()
    _better: str | None = None

    def __init__(
        self,
        n_topics: int | None = None,
        *,
        encoder: Any = None,
        codebook: Mapping[str, str] | None = None,
        n_runs: int | None = None,
        n_jobs: int | None = None,
        scheduler: Any = None,
        cache_dir: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_topics = n_topics
        self.encoder = encoder
        self.codebook = codebook
        self.n_runs = n_runs
        self.n_jobs = n_jobs
        self.scheduler = scheduler
        self.cache_dir = cache_dir
        self.random_state = random_state

    @abstractmethod
    def _check_target(self, y: Any, has_passages: Array) -> Any:
        """The target of the texts that have passages, in the form that `_train` takes."""

    @abstractmethod
    def _train(self, training: Training, target: Any) -> Trained: ...

    @abstractmethod
    def _import_response(self, state: SavedState, n_topics: int, width: int) -> Response | None: ...

    def _fit_texts(self, X: Any, y: Any, groups: Any) -> Self:
        texts = self._check_texts(X)
        # Mistakes are better found before the encoding than after it.
        self._check_parameters()
        self._check_target(y, np.ones(len(texts), bool))
        groups = check_groups(groups, len(texts))
        vectorizer = Vectorizer().fit(texts)
        corpus = Corpus(texts)
        passages = self._new_reader(corpus, vectorizer).read(corpus, vectorizer, self._resources())
        return self._fit(passages, y, groups, pd.factorize(pd.Series(texts))[0], vectorizer)

    def prepare(self, corpus: Corpus, vectorizer: Vectorizer) -> Corpus:
        """Add the passages and their embeddings."""
        if hasattr(self, "_reader"):
            reader = self._fitted_reader()
        else:
            self._check_parameters()
            reader = self._new_reader(corpus, vectorizer)
        return replace(corpus, passages=reader.read(corpus, vectorizer, self._resources()))

    def fit_corpus(self, corpus: Corpus, vectorizer: Vectorizer) -> Self:
        """Fit to prepared training rows."""
        y = None if corpus.target is None else corpus.target.values
        copies = np.arange(len(corpus)) if corpus.copies is None else corpus.copies
        return self._fit(_passages(corpus), y, corpus.split_keys, copies, vectorizer)

    def _fit(
        self,
        passages: EmbeddedPassages,
        y: Any,
        groups: Array | None,
        copies: Array,
        vectorizer: Vectorizer,
    ) -> Self:
        codebook, kept = self._check_parameters(), passages.sizes > 0
        if not kept.any():
            raise InputError("Every document is empty: there is no usable text to fit.")
        self.__dict__.pop("topic_word_", None)  # so that a failed refit doesn't pass for fitted
        target, passages = self._check_target(y, kept), passages.take(np.flatnonzero(kept))
        training = Training(
            passages,
            None if groups is None else groups[kept],
            copies[kept],
            vectorizer.stop_list(),
            [
                Definition(name, line, dict(self._parents).get(name, ""))
                for name, line in codebook.items()
            ],
            self.n_topics,
            self.n_runs or _N_RUNS,
            self._draw_seed(),
            self._kept,
            self._better,
        )
        with one_blas_thread():
            trained = self._train(training, target)
        topics, mentions, reader = trained.topics, trained.mentions > 0, passages.reader
        self.validation_strangeness_ = trained.unseen_novelty
        self.blind_to_target_ = not trained.saw_target
        self._reader, self._kept, self._parents = reader.export_state(), (), ()
        self._better = None
        self._widths = [passages.vectors.shape[1], len(topics.heads.kind.weights)]
        self._settings = {
            "encoder": reader.encoder.name,
            "sentiment_encoder": (reader.tone_encoder or reader.encoder).name,
            "n_topics": len(topics),
            "n_themes": len(topics.definitions),
            "n_runs": training.n_runs,
            "n_passages": len(passages),
            "uncoded_share": float((mentions.getnnz(axis=1) == 0).mean()),
            "penalty": trained.penalty,
        }
        sizes = np.bincount(topics.theme_of_topic, mentions.getnnz(axis=0))
        least = min(_LEAST_MENTIONS, 1 + len(kept) // 100)
        self._adopt(
            trained.model, trained.agreement, list(codebook), sizes[: len(codebook)] >= least
        )
        self.vocabulary_ = vectorizer.get_feature_names_out()
        # A description counts as one of its theme's passages, so that an empty theme has words.
        lines = vectorizer.transform(
            [theme.description or theme.name for theme in topics.definitions]
        )
        counts = mentions.T.astype(float) @ passages.counts + lines[topics.theme_of_topic]
        self.topic_word_ = lean_to_exclusive(counts.toarray() + _SMOOTHING, 1.0)
        return self

    def _new_reader(self, corpus: Corpus, vectorizer: Vectorizer) -> Reader:
        reader = Reader.open(self.encoder, vectorizer.rules())
        if self.encoder is not None:
            reader.encoder.check_language(corpus.given_texts)
        return replace(reader, questions=corpus.text_columns)

    def _check_texts(self, X: Any) -> list[str]:
        if hasattr(X, "toarray"):
            raise InputError(f"{type(self).__name__} takes raw texts, not word counts.")
        return as_texts(X)

    def _check_parameters(self) -> dict[str, str]:
        """Returns the codebook's lines."""
        check_topics("n_topics", self.n_topics)
        check_whole_number("n_runs", self.n_runs, or_none=True)
        codebook = check_codebook(self.codebook)
        if self.n_topics is not None and self.n_topics < len(codebook):
            raise InputError(
                f"The codebook has {len(codebook)} themes, so {self.n_topics} topics are too few. "
                "Leave the number out, or allow two topics for each theme and some to discover."
            )
        return codebook

    def _adopt(
        self, model: FittedPassages, agreement: Array, codes: list[str], supported: Array
    ) -> None:
        topics, themes = model.shown, model.shown.theme_of_topic
        self._model, self._agreement, self._codes = model, agreement, codes
        agreement = np.pad(agreement, (0, themes.max() + 1 - len(agreement)), constant_values=1)
        self.topic_subjects_, self.topic_sides_ = themes, _SIDES[topics.signs]
        self.topic_agreement_ = agreement[themes]
        self.topic_codes_ = np.array(codes + [""] * (len(agreement) - len(codes)), object)[themes]
        self.unsupported_codes_ = [c for c, held in zip(codes, supported, strict=True) if not held]
        self.questions_: dict[str, str] = {}
        if isinstance(topics, CodedTopics):
            self.definitions_ = list(topics.definitions)
            self.topic_sentiments_ = np.array(SENTIMENTS, object)[topics.sentiment]
            names, leans = self._reader["questions"], topics.heads.leans
            asked = [NEUTRAL] * len(names) if leans is None else leans.sentiments
            if leans is not None or model.by_question:
                self.questions_ = {q: SENTIMENTS[1 + n] for q, n in zip(names, asked, strict=False)}

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """`topic_0`, `topic_1` and so on, whatever the texts' columns are called."""
        return super().get_feature_names_out()

    def _resources(self) -> Resources:
        return Resources(self.n_jobs, self.scheduler, self.cache_dir)

    def _fitted_reader(self) -> Reader:
        return Reader.from_state(SavedState(self._reader, "/reader"), self.encoder)

    def _predict(self, X: Any) -> Predictions:
        check_is_fitted(self, "topic_word_")
        corpus = Corpus(self._check_texts(X))
        return self._model.infer(self._fitted_reader().read(corpus, None, self._resources()))

    def infer(self, corpus: Corpus) -> Predictions:
        """All that the model says about prepared rows."""
        return self._decided(self._model.infer(_passages(corpus)))

    def infer_from_topics(self, corpus: Corpus) -> Predictions | None:
        """What the shares alone predict."""
        if (response := self._model.response) is None:
            return None
        shares = replace(self._model, response=None, revised=None).infer(_passages(corpus)).shares
        return self._decided(Predictions(shares, response.output_from_shares(shares)))

    def contributions(self, corpus: Corpus, output: int) -> Contributions:
        """A topic adds what its passages do."""
        if self._model.response is None:
            return self._contributions(corpus.counts, output)
        return self._model.contributions(_passages(corpus), corpus.counts.indices, output)

    def assign_passages(self, corpus: Corpus, output: int | None = None) -> AssignedPassages:
        """Each passage's topic, and what it adds to the number or to a label's log odds."""
        return self._model.assess(_passages(corpus), output)[1]

    def assess(self, corpus: Corpus, tested: Array) -> Assessed:
        """In one pass."""
        said, passages = self._model.assess(_passages(corpus))
        alone, shares = None, said.shares[tested]
        if self._model.response is not None and len(shares):
            alone = self._decided(
                Predictions(shares, self._model.response.output_from_shares(shares))
            )
        return Assessed(self._decided(said), alone, passages)

    def can_code_on_threads(self) -> bool:
        """Nothing is known of a user's own object."""
        return self._fitted_reader().encoder.thread_safe

    def learns(self) -> bool:
        """A model of an earlier release has no definitions."""
        return isinstance(self._model.topics, CodedTopics)

    def taught(self, corpus: Corpus, lesson: Lesson) -> Taught:
        """The words of a new topic are those of its passages."""
        fitted, passages = self._model.topics, _passages(corpus)
        assert isinstance(fitted, CodedTopics)
        with one_blas_thread():
            topics = fitted.redefined(lesson, passages.lexicon)
            topics, unseen, scores = topics.taught(passages.take(lesson.rows), lesson)
            is_new = lesson.added or lesson.reworded or topics.coder.from_checks is not None
            model = replace(self._model, revised=topics if is_new else None)
            said, assigned = model.assess(passages, predicts=False)
        estimator, supported = copy.copy(self), ~np.isin(self._codes, self.unsupported_codes_)
        estimator._adopt(model, self._agreement, self._codes, supported)  # noqa: SLF001
        counts = (
            (assigned.confidences[:, len(fitted) :] > 0).T.astype(float) @ passages.counts
        ).toarray()
        counts += _SMOOTHING
        added = counts / counts.sum(axis=1, keepdims=True)
        estimator.topic_word_ = np.vstack([self.topic_word_[: len(fitted)], added])
        return Taught(estimator, said.shares, assigned, unseen, scores)

    def topics_for(self, corpus: Corpus, definition: Definition) -> list[tuple[str, str]]:
        """By the mentions that it would have."""
        topics, passages = self._model.shown, _passages(corpus)
        assert isinstance(topics, CodedTopics)
        coder = topics.coder.redefined([*topics.definitions, definition], passages.lexicon)
        batches = passages.batches(passages.vectors.shape[1])
        counts = np.sum(
            [Coding.of(part, coder, topics.heads).counts() for part, _ in batches], axis=0
        )
        sentiment = allot_topics(counts[-1:], None)[1]
        sides = _SIDES[replace(topics, sentiment=sentiment).signs]
        return [(SENTIMENTS[n], side) for n, side in zip(sentiment, sides, strict=True)]

    def words_for(self, examples: Corpus) -> list[str]:
        """Words, since a model file holds neither a text nor its vector."""
        assert isinstance(self._model.topics, CodedTopics)
        return self._model.topics.coder.words_for(_passages(examples))

    def closeness(self, corpus: Corpus, query: str) -> Array:
        """The score that a theme of that description would have, were it the only one."""
        topics, passages = self._model.shown, _passages(corpus)
        assert isinstance(topics, CodedTopics)
        coder = Coder.of([Definition(query)], 1, topics.coder.usage, passages.lexicon)
        # Reading a passage's words is the slow part, so only those near in meaning are read.
        cosines = (passages.vectors[:, : passages.lexicon.width] @ coder.meanings[0])[
            passages.places
        ]
        n_near, scores = min(_MOST_SEARCHED, len(cosines)), np.zeros(len(passages))
        near = np.sort(np.argpartition(-cosines, n_near - 1)[:n_near])
        scores[near] = coder.scores(passages.some(near))[:, 0]
        return scores

    def suggest(self, corpus: Corpus, n: int) -> list[tuple[Definition, Array]]:
        """Drafted as a fit's are, beside the present themes."""
        topics = self._model.shown
        assert isinstance(topics, CodedTopics)
        with one_blas_thread():
            return draft_from_uncoded(topics, _passages(corpus), n)

    def new_themes(
        self, corpus: Corpus, words: Set[str]
    ) -> list[tuple[Definition, AssignedPassages]]:
        """Drafted as a fit's are, but only from those words."""
        topics = self._model.shown
        assert isinstance(topics, CodedTopics)
        return rising_themes(topics, _passages(corpus), words)

    def keep_parents(self, parents: Mapping[str, str]) -> None:
        """Clones keep them too."""
        self._parents = tuple(parents.items())

    def keep_better(self, better: str | None) -> None:
        """Clones keep it too."""
        self._better = better

    def keep_topics(self, topics: Sequence[tuple[Definition, str]]) -> None:
        """Clones keep them too."""
        self._kept = list(topics)

    def export_state(self) -> State:
        """Definitions, weights and counts: no text, and no text's embedding."""
        model = self._model
        is_coded = isinstance(model.topics, CodedTopics)
        return {
            "widths": np.array(self._widths) if is_coded else None,
            "blind_to_target": is_coded and self.blind_to_target_,
            "reader": self._reader,
            "topics": model.topics.export_state(),
            "revised": None if model.revised is None else model.revised.export_state(),
            "known_words": model.known_words.export_state(),
            "tone": model.tone and model.tone.export_state(),
            "response": model.response and model.response.export_state(),
            "by_question": model.by_question,
            "agreement": self._agreement,
            "codes": self._codes,
            "unsupported_codes": self.unsupported_codes_,
            "vocabulary": self.vocabulary_.tolist(),
            "topic_word": self.topic_word_,
            "settings": self._settings,
        }

    def import_state(self, state: SavedState) -> None:
        """The inverse of `export_state`. It touches neither the encoder nor the network."""
        self._reader = Reader.from_state(state.section("reader"), None).export_state()
        topics: CodedTopics | MixtureTopics
        if state.has("widths"):
            self._widths = state.array("widths", [2], np.int64, low=1).tolist()
            topics = CodedTopics.from_state(state.section("topics"), *self._widths)
            width, self.blind_to_target_ = self._widths[0], state.value("blind_to_target", bool)
        else:
            topics = MixtureTopics.from_state(state.section("topics"))
            width = len(topics.space.centre)
        tone = (
            LinearScorer.from_state(state.section("tone"), width, 1) if state.has("tone") else None
        )
        known_words = Tfidf.from_state(state.section("known_words"))
        response = self._import_response(state, len(topics), width)
        by_question = state.has("by_question") and state.value("by_question", bool)
        model = FittedPassages(topics, known_words, tone, response, by_question=by_question)
        if state.has("revised") and state.has("widths"):
            revised = CodedTopics.from_state(state.section("revised"), *self._widths)
            if not np.array_equal(revised.theme_of_topic[: len(topics)], topics.theme_of_topic):
                raise state.damaged("revised", "doesn't have the fitted topics")
            model = replace(model, revised=revised)
        codes, n_themes = state.strings("codes"), topics.theme_of_topic.max() + 1
        if len(codes) > n_themes:
            raise state.damaged("codes", "has more entries than there are themes")
        agreement = state.array("agreement", [n_themes], low=0, high=1)
        self._adopt(model, agreement, codes, ~np.isin(codes, state.strings("unsupported_codes")))
        self._settings = state.value("settings", dict)
        self.vocabulary_ = np.array(state.strings("vocabulary"), dtype=object)
        self.topic_word_ = state.array(
            "topic_word", (len(model.shown), len(self.vocabulary_)), low=0
        )

    def __getstate__(self) -> dict[str, Any]:
        """A client can't be copied or pickled, so its address stands in."""
        state = dict(super().__getstate__())
        connection = getattr(self.scheduler, "scheduler", self.scheduler)
        return state | {"scheduler": getattr(connection, "address", connection)}

    def __sklearn_clone__(self) -> Self:
        """A clone shares the client and the encoder, which may hold a large model."""
        blank = copy.copy(self).set_params(encoder=None)
        clone: Self = super(PassageModel, blank).__sklearn_clone__()
        clone.encoder, clone.scheduler = self.encoder, self.scheduler
        if not self._is_fitted():  # What a job settled for one fit doesn't outlast it.
            clone.keep_topics(self._kept)
            clone.keep_parents(dict(self._parents))
            clone.keep_better(self._better)
        return clone

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = tags.input_tags.sparse = False
        tags.input_tags.positive_only = False
        tags.transformer_tags.preserves_dtype = []
        return tags


_NO_LABELLED_TEXT = "No document has both a text and a target, so there is nothing to learn from."


class PassageRegressor(RegressorMixin, PassageModel):  # type: ignore[misc]
    """Topics of sentences and clauses that predict a number.

    A theme is a subject with a definition, and has a topic for each of its usual sentiments.

    Parameters
    ----------
    n_topics : K, counting each sentiment; None follows from the corpus's size
    encoder : a hub name, a folder, or an object whose `encode` turns a list of texts into an
        array. None is Xenova/all-MiniLM-L6-v2, for English, which is downloaded on first use
    codebook : each theme's name and description. They come first, and the rest are discovered
    n_runs : how many further drafts `topic_agreement_` is measured on; None is 3
    n_jobs : threads for encoding; None uses every core. It never changes the result
    scheduler : a Dask scheduler's address, or a client, to encode on
    cache_dir : where embeddings are kept between fits. It is as private as the texts
    random_state : a seed

    Attributes
    ----------
    topic_word_, vocabulary_ : (topics, words) and (words,)
    topic_subjects_ : (topics,) the number of each topic's theme
    definitions_ : each theme's name, description and parent
    topic_sentiments_ : (topics,) "praise", "complaint", "neutral", or "" for a whole theme
    topic_sides_ : (topics,) "lower" or "higher" as its sentiment goes with the outcome, or ""
    topic_agreement_ : (topics,) from 0 to 1, the overlap of its passages with other drafts'
    topic_codes_ : (topics,) the codebook's name, or ""
    unsupported_codes_ : the codebook's themes that the texts don't speak of
    coef_ : (topics,) the prediction for a text that lies wholly in one topic

    Examples
    --------
    >>> subjects = ["The food", "Our meal", "The soup", "The waiter", "Our waitress", "The staff"]
    >>> verdicts = {"wonderful": 5, "very good": 4, "rather poor": 2, "terrible": 1}
    >>> reviews = [f"{subject} was {verdict}." for subject in subjects for verdict in verdicts]
    >>> model = PassageRegressor(random_state=0).fit(reviews, [*verdicts.values()] * 6)
    >>> (model.predict(["Excellent pasta!", "An awful host."]) > 3).tolist()
    [True, False]
    """

    @property
    def coef_(self) -> Array:
        """(topics,) the prediction for a text that lies wholly in one topic."""
        assert isinstance(self._model.response, NumberResponse)
        return self._model.response.coefficients

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to raw texts. None or NaN in `y` marks a text without a target.

        Training folds keep `groups` whole or, if they are datetime64, periods.
        """
        return self._fit_texts(X, y, groups)

    def predict(self, X: Any) -> Array:
        """(texts,) in the target's units."""
        return np.asarray(self._predict(X).output)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on the rows that have a target."""
        predictions, numbers = self.predict(X), _as_numbers(y)
        check_length("y", len(numbers), len(predictions))
        known = ~np.isnan(numbers)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(
            sklearn.metrics.r2_score(numbers[known], predictions[known], sample_weight=weights)
        )

    def _check_target(self, y: Any, has_passages: Array) -> Array:
        _require_target(self, y)
        numbers = _as_numbers(y)
        check_length("y", len(numbers), len(has_passages))
        if np.isnan(numbers[has_passages]).all():
            raise InputError(_NO_LABELLED_TEXT)
        return np.asarray(numbers[has_passages])

    def _train(self, training: Training, target: Array) -> Trained:
        return train_number(training, target)

    def _import_response(self, state: SavedState, n_topics: int, width: int) -> NumberResponse:
        return NumberResponse.from_state(state.section("response"), n_topics)


class PassageClassifier(TopicClassifier, PassageModel):
    """Topics of sentences and clauses that predict one label, or several.

    With two classes, a "higher" side is the sentiment that goes with the second of `classes_`.

    Parameters
    ----------
    parents : each label's ancestors, nearest first. Siblings then share themes and weights

    The other parameters, and the topics' attributes, are those of `PassageRegressor`.

    Attributes
    ----------
    classes_ : (labels,)
    label_topic_ : (labels, topics) the part of each topic's passages whose text has each label
    thresholds_ : (labels,) for several labels, the probability from which each applies

    Examples
    --------
    >>> tickets = ["I was charged twice.", "Please refund my payment.", "My parcel is late.",
    ...            "The courier lost my box.", "I can't log in.", "Reset my password."] * 3
    >>> teams = ["billing", "billing", "delivery", "delivery", "account", "account"] * 3
    >>> model = PassageClassifier(3, random_state=0).fit(tickets, teams)
    >>> model.predict(["Where is my package?"]).tolist()
    ['delivery']
    """

    def __init__(
        self,
        n_topics: int | None = None,
        *,
        encoder: Any = None,
        codebook: Mapping[str, str] | None = None,
        parents: Mapping[Any, Sequence[Any]] | None = None,
        n_runs: int | None = None,
        n_jobs: int | None = None,
        scheduler: Any = None,
        cache_dir: Any = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_topics,
            encoder=encoder,
            codebook=codebook,
            n_runs=n_runs,
            n_jobs=n_jobs,
            scheduler=scheduler,
            cache_dir=cache_dir,
            random_state=random_state,
        )
        self.parents = parents

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to raw texts and labels, lists of labels or an indicator matrix.

        None or NaN in `y` marks an unlabelled text. Validation keeps `groups` whole or, if they
        are datetime64, uses the latest rows.
        """
        return self._fit_texts(X, y, groups)

    def _check_target(self, y: Any, has_passages: Array) -> Labels:
        _require_target(self, y)
        labels = self._check_labels(y, len(has_passages)).take(has_passages)
        if not labels.indicator.any():
            raise InputError(_NO_LABELLED_TEXT)
        check_parents(labels.classes, self.parents)
        return labels

    def _train(self, training: Training, target: Labels) -> Trained:
        trained = train_labels(training, target, check_parents(target.classes, self.parents))
        assert isinstance(trained.model.response, LabelResponse)
        self.label_topic_ = trained.model.response.vote.rates
        self._keep_thresholds(trained.thresholds)
        return trained

    def export_state(self) -> State:
        """With the labels."""
        return super().export_state() | {"labels": self._export_labels()}

    def _import_response(self, state: SavedState, n_topics: int, width: int) -> LabelResponse:
        self._import_labels(state.section("labels"), n_topics)
        return LabelResponse.from_state(state.section("response"), width, self.label_topic_)


class PassageTopics(PassageModel):
    """Topics of sentences and clauses, without a target.

    The parameters, and the topics' attributes, are those of `PassageRegressor`.

    Examples
    --------
    >>> notes = ["The soup was cold.", "The steak was tough.", "Parking is hard to find.",
    ...          "The car park was full."] * 3
    >>> model = PassageTopics(random_state=0).fit(notes)
    >>> soup, car = model.transform(["Cold soup.", "Nowhere to park."]).argmax(axis=1)
    >>> bool(soup != car)
    True
    """

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Fit to raw texts. `y` and `groups` are ignored."""
        return self._fit_texts(X, None, None)

    def _check_target(self, y: Any, has_passages: Array) -> None:
        return None

    def _train(self, training: Training, target: None) -> Trained:
        return train_topics(training)

    def _import_response(self, state: SavedState, n_topics: int, width: int) -> None:
        return None


def _passages(corpus: Corpus) -> EmbeddedPassages:
    return corpus.passages_as(EmbeddedPassages)


def _require_target(model: PassageModel, y: Any) -> None:
    if y is None:
        raise InputError(
            f"{type(model).__name__} requires y to be passed, but the target y is None. For "
            "topics without one, use PassageTopics."
        )


def _as_numbers(y: Any) -> Array:
    values = pd.Series(column_or_1d(np.asarray(y), warn=True))
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if len(wrong := values[values.notna() & ~np.isfinite(numbers)]):
        raise InputError(
            f"y must hold finite numbers, with None or NaN for a missing one, but holds "
            f"{wrong.tolist()[0]!r}. For labels, use PassageClassifier."
        )
    return np.asarray(numbers)
