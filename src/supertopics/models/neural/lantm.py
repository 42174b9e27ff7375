"""The Label Aligned Neural Topic Model (Chen et al. 2025), and its Eq. 14 for new documents."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from supertopics.core.arrays import Array, Counts
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, warn
from supertopics.core.labels import Labels, Link
from supertopics.core.notes import caution
from supertopics.core.predictions import Predictions
from supertopics.core.state import SavedState, State
from supertopics.models.base import Contributions
from supertopics.models.checks import check_choice, check_positive
from supertopics.models.label_hierarchy import Siblings, sibling_groups
from supertopics.models.linear.calibration import Calibration, calibrate
from supertopics.models.linear.stacking import OutOfFold, WordModel, fit_word_model
from supertopics.models.neural.base import (
    NeuralClassifier,
    calibration_rows,
    inner_folds,
    training_rows,
)
from supertopics.models.neural.fitted import (
    FittedNetwork,
    Trained,
    damp,
    expected_shares,
    label_prior_logits,
    shares_by_label,
)
from supertopics.models.neural.recipe import (
    DECODER_NAMES,
    Hyperparameters,
    PriorSettings,
    TrainingRows,
    published_recipe,
)
from supertopics.models.running.executor import one_blas_thread
from supertopics.models.words.base import token_counts
from supertopics.models.words.classifier import WordClassifier

# With fewer validation rows, the topics' weight beside the words' would be mostly noise.
_ROWS_TO_WEIGH_TOPICS = 100

# When the words have ranked the labels already, the topics are asked about this many.
_SHORTLIST = 4
# Rebuilding a document costs as much as the whole vocabulary, so it is done for this many labels,
# the best by an approximation.
_CANDIDATES = 8
# So few are all rebuilt if several may apply, since each then needs a score of its own.
_FEW_LABELS = 24
# Bounds the (documents, labels, topics) shares at 32 MB.
_ENTRIES_AT_ONCE = 2**22


class LANTM(WordClassifier, NeuralClassifier):
    """Topics drawn from a prior that depends on the document's label.

    Parameters
    ----------
    n_topics : K. None chooses it from the numbers of documents and labels
    decoder : "etm", "ecrtm", "prodlda", or a subclass of `Decoder`
    label_inference : "combined" weighs the words and the topics; "elbo" uses the topics alone
        (Eq. 14). It can be changed after the fit
    label_topic : where λ comes from: "transport", "free" to learn it without constraints, or an
        array (labels, topics) in the order of `classes_`
    transport_solver : "newton", or the paper's "sinkhorn"
    transport_weight, pseudo_document_weight : γ₁ and γ₂ of Eq. 13. None follows the recipe
    recipe : "tuned" stops by itself; "paper" trains as published. See also `from_paper`
    max_epochs : a limit for the tuned recipe, and the number of epochs for the paper's
    penalty_weight : of the decoder's own penalty, λ_ECR for ECRTM. None follows the recipe
    word_vectors : None learns them from the corpus; else an array (words, dimensions), or the
        path of a GloVe or word2vec text file
    vocabulary : the word of each column, needed only to read a file of word vectors
    codebook : each theme's description by its name, whose words seed a topic. It needs `analyze`
    parents : each label's parent, or its ancestors, nearest first. Siblings then share topics
    device : "auto" uses a CUDA GPU when there is one
    checkpoint_dir : a folder from which the same fit resumes if it is interrupted
    random_state : a seed fixes the fit on one machine, at one thread count

    Attributes
    ----------
    topic_word_ : (topics, words)
    label_topic_ : (labels, topics), λ
    label_shares_ : (labels,) the labels' masses in the transport problem (Eq. 8)
    topic_vectors_, label_vectors_ : embeddings; the latter is None without transport
    history_ : each epoch's mean loss terms

    Examples
    --------
    >>> counts = [[4, 3, 0, 0], [0, 0, 3, 4]] * 20  # Columns: refund, fee, parcel, courier.
    >>> model = LANTM(n_topics=2, random_state=0).fit(counts, ["billing", "post"] * 20)
    >>> model.predict([[0, 0, 1, 2]]).tolist()
    ['post']
    """

    label_vectors_: Array | None
    # Models from 8e20d14 lack these.
    parents: Any = None
    _n_candidates: int | None = None

    def __init__(
        self,
        n_topics: int | None = None,
        *,
        decoder: Any = "etm",
        label_inference: str = "combined",
        label_topic: Any = "transport",
        transport_solver: str = "newton",
        transport_weight: float | None = None,
        pseudo_document_weight: float | None = None,
        recipe: str = "tuned",
        max_epochs: int | None = None,
        penalty_weight: float | None = None,
        word_vectors: Any = None,
        vocabulary: Sequence[str] | None = None,
        codebook: Mapping[str, str] | None = None,
        parents: Mapping[Any, Any] | None = None,
        device: str = "auto",
        checkpoint_dir: str | os.PathLike[str] | None = None,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_topics,
            recipe=recipe,
            max_epochs=max_epochs,
            penalty_weight=penalty_weight,
            word_vectors=word_vectors,
            vocabulary=vocabulary,
            codebook=codebook,
            device=device,
            checkpoint_dir=checkpoint_dir,
            random_state=random_state,
        )
        self.decoder = decoder
        self.parents = parents
        self.label_inference = label_inference
        self.label_topic = label_topic
        self.transport_solver = transport_solver
        self.transport_weight = transport_weight
        self.pseudo_document_weight = pseudo_document_weight

    @classmethod
    def from_paper(cls, decoder: Any = "ecrtm", **overrides: Any) -> Self:
        """LANTM+ETM or LANTM+ECRTM with the published settings, and Eq. 14 for labels."""
        recipe = published_recipe(decoder if isinstance(decoder, str) else "")
        published: dict[str, Any] = {
            "n_topics": 50,
            "recipe": "paper",
            "label_inference": "elbo",
            "transport_solver": "sinkhorn",
            "max_epochs": recipe.max_epochs,
            "penalty_weight": recipe.penalty_weight,
            "transport_weight": recipe.transport_weight,
            "pseudo_document_weight": recipe.pseudo_document_weight,
        }
        return cls(decoder=decoder, **(published | overrides))

    @one_blas_thread()
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to counts (documents, words) and labels, where None or NaN is unlabelled.

        `groups` keeps related rows on one side of each validation; dates validate on later rows.
        """
        counts, all_labels, with_words, groups = self._check_training_data(X, y, groups)
        labels, seeds = all_labels.take(with_words), self._seed_words(counts)
        siblings = sibling_groups(labels.classes, self.parents)
        settings = self._hyperparameters(
            counts,
            self.decoder,
            seeds.columns,
            len(labels.classes),
            transport_weight=self.transport_weight,
            pseudo_document_weight=self.pseudo_document_weight,
        )
        given = self._given_label_topic(len(labels.classes))
        vectors = self._starting_vectors(counts, settings.seed)
        folds = inner_folds(counts, labels, groups, settings.seed)
        self._word_model, out_of_fold = fit_word_model(
            counts, labels, siblings, vectors, folds, settings.seed
        )
        corpus = training_rows(counts, settings, folds, labels)
        if (latent := ~labels.labelled).any():
            corpus.label_weights[latent] = self.link().probabilities(
                self._word_model.logits(counts[latent])
            )
        settings = self._with_prior(settings, corpus, given, siblings)
        trained = self._train(counts, settings, corpus, vectors)
        assert trained.final.label_topic is not None
        self.label_topic_ = trained.final.label_topic / trained.final.label_topic.sum(axis=0)
        self.label_vectors_ = trained.final.label_vectors
        self._name_seeded_topics(seeds)
        self._calibrate(counts, labels, corpus, trained, out_of_fold, settings.seed)
        self._learn_ngrams(all_labels, siblings, out_of_fold.among(with_words), settings.seed)
        return self

    def _check_parameters(self) -> None:
        if isinstance(self.decoder, str):
            check_choice("decoder", self.decoder, DECODER_NAMES)
        self._topics_decide()
        check_choice("transport_solver", self.transport_solver, ("newton", "sinkhorn"))
        for name in ("transport_weight", "pseudo_document_weight"):
            check_positive(name, getattr(self, name), or_zero=True, or_none=True)
        super()._check_parameters()

    def _topics_decide(self) -> bool:
        check_choice("label_inference", self.label_inference, ("combined", "elbo"))
        return self.label_inference == "elbo"

    def _given_label_topic(self, n_labels: int) -> Array | None:
        if isinstance(self.label_topic, str):
            check_choice("label_topic", self.label_topic, ("transport", "free"))
            return None
        given = np.asarray(self.label_topic, dtype=float)
        if given.ndim != 2 or given.shape != (n_labels, self.n_topics or given.shape[1]):
            raise InputError(
                f"label_topic must have a row for each of the {n_labels} labels and a column for "
                f"each of the {self.n_topics or ''} topics; got shape {given.shape}."
            )
        valid = np.isfinite(given).all() and (given >= 0).all()
        if not (valid and given.any(axis=0).all() and given.any(axis=1).all()):
            raise InputError(
                "label_topic must hold numbers of at least 0, with one above 0 in every row and "
                "every column."
            )
        return np.asarray(given / given.sum(axis=0))

    def _with_prior(
        self,
        settings: Hyperparameters,
        corpus: TrainingRows,
        given: Array | None,
        siblings: Siblings,
    ) -> Hyperparameters:
        n_topics = settings.n_topics if given is None else given.shape[1]
        if n_topics < len(self.classes_):
            wording = (
                "There are {labels} labels but only {topics} topics, so labels share topics. Every "
                "label can still be predicted. For a topic of each label's own, ask for at least "
                "{labels}."
            )
            warn(caution("few_topics", wording, labels=len(self.classes_), topics=n_topics))
        masses = corpus.label_masses(n_topics, floored=settings.recipe.balanced_labels)
        self.label_shares_ = masses
        free = given is None and self.label_topic == "free"
        prior = PriorSettings(masses, self.transport_solver, free, given, siblings)
        return replace(settings, n_topics=n_topics, prior=prior)

    def _calibrate(
        self,
        counts: Counts,
        labels: Labels,
        corpus: TrainingRows,
        trained: Trained,
        out_of_fold: OutOfFold,
        seed: int,
    ) -> None:
        """Weigh the topics beside the words, and bring `out_of_fold` up to date with that."""
        link = labels.link
        self._n_candidates = n_candidates(len(self.classes_), link)
        rows, unseen = calibration_rows(corpus, seed)
        snapshot = (trained.before_validation if unseen else None) or trained.final
        assert snapshot.label_topic is not None
        likelihood = LabelLikelihood(snapshot.network, snapshot.label_topic, self._n_candidates)
        means, truth = snapshot.network.encode(counts[rows]), labels.indicator[rows]
        weighable, weight = unseen and len(rows) >= _ROWS_TO_WEIGH_TOPICS, 0.0
        if weighable:
            weight = choose_counted_weight(likelihood, counts[rows], means, truth, link)
        likelihood = replace(likelihood, network=snapshot.network.weighing_counts(weight))
        self._network = self._network.weighing_counts(weight)
        alone = likelihood.scores(counts[rows], means)[None]
        # Counted words flatter small labels, which offsets make up for.
        calibration = calibrate(alone, truth, link, fit_offsets=not link.exclusive or weight > 0)
        # A slope of zero would hide Eq. 14's choice.
        self._alone = replace(calibration, slopes=np.maximum(calibration.slopes, 1e-3))
        self._combined = Calibration.of(np.array([1.0, 0.0]), np.zeros(len(self.classes_)), link)
        if weighable:
            word_logits = out_of_fold.logits[: len(rows)]  # They are the first fold's.
            both = np.array([word_logits, likelihood.scores(counts[rows], means, word_logits)])
            self._combined = calibrate(both, truth, link, fit_offsets=not link.exclusive)
            word_logits[:] = self._combined.logits(both)
        judged = link.probabilities(out_of_fold.logits), labels.indicator[out_of_fold.rows]
        if (with_words := link.thresholds(*judged)) is not None:
            from_topics = link.thresholds(self._alone.probabilities(alone), truth)
            self._thresholds = np.array([with_words, from_topics])

    @property
    def thresholds_(self) -> Array:
        """(labels,) with several labels, the probability from which each applies."""
        return np.asarray(self._thresholds[int(self._topics_decide())])

    @thresholds_.setter
    def thresholds_(self, thresholds: Array) -> None:
        self._thresholds[int(self._topics_decide())] = thresholds

    def _reads_ngrams(self, corpus: Corpus) -> bool:
        return not self._topics_decide() and super()._reads_ngrams(corpus)

    def _shares_given(self, counts: Counts, said: Predictions) -> Array:
        assert said.output is not None
        return self._shares(self._network.encode(counts), said.output)

    def _passage_scores(self, counts: Counts) -> Array:
        """From the words alone, since Eq. 14 would cost as much for a passage as for a text."""
        return self._scores(self.link().probabilities(self._word_model.logits(counts)))

    def _shares(self, means: Array, probabilities: Array) -> Array:
        if self.link().exclusive:
            return expected_shares(means, self.label_topic_, probabilities)
        return np.asarray(
            softmax(means + label_prior_logits(probabilities, self.label_topic_), axis=1)
        )

    def _infer_rows(self, counts: Counts) -> Predictions:
        if self._topics_decide():
            return self._infer_rows_from_topics(counts)
        means, word_logits = self._network.encode(counts), self._word_model.logits(counts)
        topic_scores = np.zeros_like(word_logits)
        if self._combined.slopes[1] > 0:
            topic_scores = self._likelihood().scores(counts, means, word_logits)
        probabilities = self._combined.probabilities(np.array([word_logits, topic_scores]))
        return Predictions(self._shares(means, probabilities), probabilities)

    def _infer_rows_from_topics(self, counts: Counts) -> Predictions:
        means = self._network.encode(counts)
        probabilities = self._alone.probabilities(self._likelihood().scores(counts, means)[None])
        chosen = self.link().decide(probabilities, getattr(self, "_thresholds", [None] * 2)[1])
        prior = label_prior_logits(chosen.astype(float), self.label_topic_)
        return Predictions(softmax(means + prior, axis=1), probabilities, chosen)

    def _infer_from_topics(self, counts: Counts) -> Predictions | None:
        if self._topics_decide():
            return None
        return self._in_blocks(counts, self._infer_rows_from_topics)

    def _likelihood(self) -> "LabelLikelihood":
        return LabelLikelihood(self._network, self.label_topic_, self._n_candidates)

    def _contributions(self, counts: Counts, output: int) -> Contributions:
        direct, topics = np.zeros(counts.nnz), np.zeros(len(self.topic_word_))
        if counts.nnz == 0:
            baseline = self._prior_logit(output)
        elif self._topics_decide():
            baseline = self._alone.offsets[output]
            topics = self._alone.slopes[0] * self._likelihood().parts(counts, output)
        else:
            words, (word_slope, topic_slope) = self._word_model, self._combined.slopes
            baseline = word_slope * words.intercepts[output] + self._combined.offsets[output]
            direct = (
                word_slope * words.features(counts).data * words.weights[counts.indices, output]
            )
            topics = topic_slope * self._likelihood().parts(counts, output, words.logits(counts))
        return Contributions(baseline, topics, counts.indices, self._word_topics(counts), direct)

    def export_state(self) -> State:
        return super().export_state() | {
            "word_model": self._word_model.export_state(),
            "alone": self._alone.export_state(),
            "combined": self._combined.export_state(),
            "n_candidates": self._n_candidates,
            "label_shares": self.label_shares_,
            "label_vectors": self.label_vectors_,
            "thresholds": getattr(self, "_thresholds", None),
        }

    def import_state(self, state: SavedState) -> None:
        n_labels = len(state.section("labels").value("classes", list))
        if state.section("labels").value("form", str) != "single":
            self._thresholds = state.array("thresholds", (2, n_labels), low=0, high=1)
        super().import_state(state)
        word_model = state.section("word_model")
        self._word_model = WordModel.from_state(word_model, self.n_features_in_, n_labels)
        self._alone = Calibration.from_state(state.section("alone"), 1, n_labels)
        self._combined = Calibration.from_state(state.section("combined"), 2, n_labels)
        self.label_shares_ = state.array("label_shares", (n_labels,), low=0, high=1)
        if state.has("n_candidates"):
            self._n_candidates = min(int(state.number("n_candidates", above=1)), n_labels - 1)
        self.label_vectors_ = None
        if state.has("label_vectors"):
            shape = (n_labels, self.topic_vectors_.shape[1])
            self.label_vectors_ = state.array("label_vectors", shape)


@dataclass(frozen=True)
class LabelLikelihood:
    """A label's score is its log-likelihood less the best label's, over √length.

    The KL term is the same for every label, so the best score is Eq. 14's choice. Without the
    √length, long documents would all be certain.
    """

    network: FittedNetwork
    label_topic: Array
    n_candidates: int | None = None

    def scores(self, counts: Counts, means: Array, word_logits: Array | None = None) -> Array:
        """(documents, labels). Labels off a shortlist score as its worst does."""
        candidates = self._candidates(counts, means, word_logits)
        step = max(1, _ENTRIES_AT_ONCE // (candidates.shape[1] * means.shape[1]))
        found = np.empty(candidates.shape)
        for start in range(0, len(means), step):
            rows = slice(start, start + step)
            shares = shares_by_label(means[rows], self.label_topic, candidates[rows])
            found[rows] = self.network.log_likelihoods(counts[rows], shares)
        found = (found - found.max(axis=1, keepdims=True)) / self._scales(counts)
        scores = np.repeat(found.min(axis=1, keepdims=True), len(self.label_topic), axis=1)
        np.put_along_axis(scores, candidates, found, axis=1)
        return scores

    def parts(self, counts: Counts, label: int, word_logits: Array | None = None) -> Array:
        """One document's score for `label`, split among the topics."""
        means = self.network.encode(counts)
        candidates = self._candidates(counts, means, word_logits)
        shares = shares_by_label(means, self.label_topic, candidates)[0]
        parts = self.network.topic_parts(counts, shares)
        totals, listed = parts.sum(axis=1), np.flatnonzero(candidates[0] == label)
        own = listed[0] if len(listed) else totals.argmin()
        return np.asarray((parts[own] - parts[totals.argmax()]) / self._scales(counts)[0])

    def _candidates(self, counts: Counts, means: Array, word_logits: Array | None) -> Array:
        if word_logits is not None:
            return _best(word_logits, _SHORTLIST)
        if self.n_candidates is None:
            return np.tile(np.arange(len(self.label_topic)), (len(means), 1))
        rough = self.network.rough_log_likelihoods(counts, means, self.label_topic)
        return _best(rough, self.n_candidates)

    def _scales(self, counts: Counts) -> Array:
        """√length, allowing for the length that damping has given the document."""
        damped = token_counts(damp(counts, self.network.typical_length))
        return np.asarray(np.maximum(damped, 1) / np.sqrt(np.maximum(token_counts(counts), 1)))[
            :, None
        ]


def n_candidates(n_labels: int, link: Link) -> int | None:
    """For how many labels the topics alone rebuild a document; None for all."""
    return None if n_labels <= (_CANDIDATES if link.exclusive else _FEW_LABELS) else _CANDIDATES


def choose_counted_weight(
    likelihood: LabelLikelihood, counts: Counts, means: Array, truth: Array, link: Link
) -> float:
    """How much to go by the topics' counted words beside the decoder's, by log loss."""
    network = likelihood.network
    if network.counted_logits is None:
        return 0.0
    readings = [replace(likelihood, network=network.weighing_counts(share)) for share in (0, 1)]
    scores = np.array([reading.scores(counts, means) for reading in readings])
    slopes = calibrate(scores, truth, link).slopes
    return float(slopes[1] / max(slopes.sum(), 1e-9))


def _best(scores: Array, n_best: int) -> Array:
    if scores.shape[1] <= _FEW_LABELS:
        return np.argsort(-scores, axis=1, kind="stable")[:, :n_best]
    return np.argpartition(-scores, n_best, axis=1)[:, :n_best]
