"""What the three passage estimators share."""

import copy
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.predictions import AssignedPassages, Predictions
from supertopics.core.state import SavedState, State
from supertopics.models.base import Contributions, TopicModel, check_groups, default_n_topics
from supertopics.models.checks import check_topics, check_whole_number
from supertopics.models.passages.codebook import check_codebook, describe
from supertopics.models.passages.discovery import Guidance, Plan
from supertopics.models.passages.fitted import FittedPassages, Response
from supertopics.models.passages.linear import LinearScorer
from supertopics.models.passages.reading import EmbeddedPassages, Reader, Resources
from supertopics.models.passages.topics import Topics
from supertopics.models.passages.training import Trained, Training
from supertopics.models.passages.words import topic_words, wordless
from supertopics.models.running.executor import one_blas_thread
from supertopics.text import Vectorizer
from supertopics.text.encoders import open_encoder
from supertopics.text.inputs import as_texts
from supertopics.text.tokens.ngrams import Tfidf

_SIDES = np.array(["", "higher", "lower"], dtype=object)
# Ten runs, or with many topics as few as three: labels then start the themes, and runs agree.
_MOST_RUNS, _FEWEST_RUNS, _TOPICS_IN_ALL_RUNS = 10, 3, 500


class PassageModel(TopicModel):
    """The parameters, reading and saving. Each estimator supplies its target and its training."""

    mention_rule = (
        "A text mentions a topic if one of its sentences or clauses is assigned to it. Each goes "
        "to its likeliest topic, or to none if it is more likely to be filler."
    )
    vocabulary_: Array
    _model: FittedPassages
    # As saved, so that the encoder is looked for only when it is used, and where `encoder` says.
    _reader: State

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
    def _import_response(self, state: SavedState, topics: Topics) -> Response | None: ...

    def _fit_texts(self, X: Any, y: Any, groups: Any) -> Self:
        texts = self._check_texts(X)
        # Mistakes are better found before the encoding than after it.
        self._check_parameters()
        self._check_target(y, np.ones(len(texts), bool))
        groups = check_groups(groups, len(texts))
        vectorizer = Vectorizer().fit(texts)
        reader = Reader(open_encoder(self.encoder), vectorizer.rules())
        passages = reader.read(texts, vectorizer, self._resources())
        return self._fit(passages, y, groups, pd.factorize(pd.Series(texts))[0], vectorizer)

    def prepare(self, corpus: Corpus, vectorizer: Vectorizer) -> Corpus:
        """Add the passages and their embeddings."""
        if hasattr(self, "_reader"):
            reader = self._fitted_reader()
        else:
            self._check_parameters()
            reader = Reader(open_encoder(self.encoder), vectorizer.rules())
        return replace(corpus, passages=reader.read(corpus.texts, vectorizer, self._resources()))

    def fit_corpus(self, corpus: Corpus, vectorizer: Vectorizer) -> Self:
        """Fit to prepared training rows."""
        y = None if corpus.target is None else corpus.target.values
        copies = np.arange(len(corpus)) if corpus.copies is None else corpus.copies
        return self._fit(corpus.passages, y, corpus.split_keys, copies, vectorizer)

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
        descriptions, claims = describe(codebook, passages, Resources(self.n_jobs))
        training = Training(
            passages,
            None if groups is None else groups[kept],
            copies[kept],
            Guidance(descriptions, claims, wordless(passages, vectorizer)),
            self._plan(passages.spans.n_rows, len(codebook)),
        )
        with one_blas_thread():
            trained = self._train(training, target)
        self.out_of_fold_mentions_ = np.zeros((len(kept), len(trained.model.topics)), bool)
        self.out_of_fold_mentions_[kept] = trained.mentions
        self.validation_strangeness_ = trained.novelty_scores
        self._reader = passages.reader.export_state()
        self._settings = {
            "encoder": passages.reader.encoder.name,
            "n_topics": len(trained.model.topics),
            "n_themes": trained.model.topics.n_themes,
            "n_runs": training.plan.n_runs,
            "n_passages": len(passages),
            "filler_share": float((trained.topic < 0).mean()),
            "penalty": trained.penalty,
        }
        found = trained.discovery
        self._adopt(trained.model, found.agreement, list(codebook), found.supported)
        self.vocabulary_ = vectorizer.get_feature_names_out()
        self.topic_word_ = topic_words(passages, trained, [*codebook.values()], vectorizer)
        return self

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

    def _plan(self, n_texts: int, n_codes: int) -> Plan:
        usual = default_n_topics(n_texts, len(getattr(self, "classes_", ())))
        # Two sides for each of the codebook's themes, and half the usual number to discover.
        n_topics = int(self.n_topics or max(usual, 2 * n_codes + usual // 2))
        runs_that_fit = np.clip(_TOPICS_IN_ALL_RUNS // n_topics, _FEWEST_RUNS, _MOST_RUNS)
        n_runs = int(self.n_runs or runs_that_fit)
        return Plan(n_topics, self.n_topics is None, n_runs, self._draw_seed())

    def _adopt(
        self, model: FittedPassages, agreement: Array, codes: list[str], supported: Array
    ) -> None:
        sides = model.topics.sides
        self._model, self._agreement, self._codes = model, agreement, codes
        self.topic_subjects_, self.topic_sides_ = sides.theme_of_topic, _SIDES[sides.signs]
        self.topic_agreement_ = agreement[sides.theme_of_topic]
        names = np.array(codes + [""] * (len(agreement) - len(codes)), dtype=object)
        self.topic_codes_ = names[sides.theme_of_topic]
        self.unsupported_codes_ = [c for c, held in zip(codes, supported, strict=True) if not held]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """`topic_0`, `topic_1` and so on, whatever the texts' columns are called."""
        return super().get_feature_names_out()

    def _resources(self) -> Resources:
        return Resources(self.n_jobs, self.scheduler, self.cache_dir)

    def _fitted_reader(self) -> Reader:
        return Reader.from_state(SavedState(self._reader, "reader/"), self.encoder)

    def _predict(self, X: Any) -> Predictions:
        check_is_fitted(self, "topic_word_")
        passages = self._fitted_reader().read(self._check_texts(X), None, self._resources())
        return self._model.infer(passages)

    def infer(self, corpus: Corpus) -> Predictions:
        """All that the model says about prepared rows."""
        return self._decided(self._model.infer(corpus.passages))

    def infer_from_topics(self, corpus: Corpus) -> Predictions | None:
        """What the shares alone predict."""
        if (response := self._model.response) is None:
            return None
        shares = replace(self._model, response=None).infer(corpus.passages).shares
        return self._decided(Predictions(shares, response.output_from_shares(shares)))

    def contributions(self, corpus: Corpus, output: int) -> Contributions:
        """A topic adds what its passages do."""
        if self._model.response is None:
            return self._contributions(corpus.counts, output)
        return self._model.contributions(corpus.passages, corpus.counts.indices, output)

    def assign_passages(self, corpus: Corpus, output: int | None = None) -> AssignedPassages:
        """Each passage's topic, and what it adds to the number or to a label's log odds."""
        return self._model.assign(corpus.passages, output)

    def export_state(self) -> State:
        """Centres, weights and counts: no text, and no text's embedding."""
        model = self._model
        return {
            "reader": self._reader,
            "topics": model.topics.export_state(),
            "known_words": model.known_words.export_state(),
            "tone": model.tone and model.tone.export_state(),
            "response": model.response and model.response.export_state(),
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
        topics, tone = Topics.from_state(state.section("topics")), None
        if state.has("tone"):
            tone = LinearScorer.from_state(state.section("tone"), len(topics.space.centre), 1)
        known_words = Tfidf.from_state(state.section("known_words"))
        model = FittedPassages(topics, known_words, tone, self._import_response(state, topics))
        codes = state.strings("codes")
        if len(codes) > topics.n_themes:
            raise state.damaged("codes", "has more entries than there are themes")
        agreement = state.array("agreement", [topics.n_themes], low=0, high=1)
        self._adopt(model, agreement, codes, ~np.isin(codes, state.strings("unsupported_codes")))
        self._settings = state.value("settings", dict)
        self.vocabulary_ = np.array(state.strings("vocabulary"), dtype=object)
        self.topic_word_ = state.array("topic_word", (len(topics), len(self.vocabulary_)), low=0)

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
        return clone

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = tags.input_tags.sparse = False
        tags.input_tags.positive_only = False
        tags.transformer_tags.preserves_dtype = []
        return tags
