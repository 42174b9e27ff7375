"""One coder turns definitions into mentions, wherever the definitions came from.

A passage is scored against each theme twice: by its meaning, as its cosine with the definition,
and by its words, as the best cosine of any of them with any phrase of the description. Meaning
alone misses the second subject of a sentence, and words alone take a word in the wrong sense.
Texts whose themes are known then teach a correction to that score.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
import scipy

from supertopics.core.arrays import Array, Counts
from supertopics.core.codebook import Definition
from supertopics.core.state import Checked, Saved, SavedState
from supertopics.models.passages.linear import LinearScorer, TextFeatures
from supertopics.models.passages.reading import EmbeddedPassages, Lexicon, Words
from supertopics.models.passages.vectors import largest_by_row, unit, without

# A passage mentions each theme whose score passes this.
THRESHOLD = 0.35
_WORD_WEIGHT = 0.6
# A word speaks for the theme that it is nearest to: "staff" is no sign of Staffing beside Staff.
# A passage may have two subjects, so its themes hold each other back far less, and not
# at all where it has their very words.
_WORD_RIVALRY, _PASSAGE_RIVALRY = 2.0, 0.3
# Words so alike, and alike in spelling too, are forms of one.
_SAME_WORD = 0.45
# The background holds back only the words that are this like one of its own.
_IN_BACKGROUND = 0.6
# A name less like its description than this, such as "Q4", is only a label. So is one that suits
# another theme's description better by so much.
_NAME_AGREES, _ANOTHERS_NAME = 0.08, 0.25
# A subject of the corpus is part of a given theme if its passages are this like the definition.
# Less will do if it has one of the theme's own words, and still less if a commonest word of it is
# a whole phrase of the description.
_INSTANCE, _NAMED_INSTANCE, _SAME = 0.5, 0.3, 0.2
IN_GENERAL = " in general"
_BETWEEN_PHRASES = re.compile(
    r"[,;:./()\n，、；：。]| (?:and|or|und|oder|et|ou|y|o|e|en|dan|atau|och|og|и|или) "
)
# As a verb in mid-clause, "excludes" is part of the subject: "what the policy excludes".
_EXCLUSION = re.compile(
    r"(?:\b(?:excluding|except|but not|not about|not including)"
    r"|(?:^|(?<=[,;.(]))\s*(?:excludes?|does not include)) +[^\s,.;)][^.;)]*"
)
_BACKGROUND = -1
_MOST_KNOWN_WORDS = 100_000
_OPTIONS = {"maxiter": 40, "ftol": 1e-3, "maxcor": 5}
# The score of a theme without a name, which is below any other.
_SILENT = -1.0
# An example's words define its theme if they are this near it, as a part of the nearest's cosine.
_TELLING, _MOST_WORDS = 0.6, 6


class Schooling(NamedTuple):
    """How a correction is learnt.

    Attributes
    ----------
    margin, penalty : how far from the threshold a known text should end, and what that may cost
    term_length : of a passage's terms, where its embedding has length 1
    balance : the power of the odds against a theme by which the texts that have it are weighted
    shrinkage : a theme with so many texts has about twice the penalty
    """

    margin: float
    penalty: float
    term_length: float
    balance: float = 0.0
    shrinkage: float = 0.0


# The second was chosen by cross-validation among 200 checks of each of four corpora.
BY_LABELS, BY_CHECKS = Schooling(0.2, 1.0, 0.7), Schooling(0.3, 1.5, 0.4, 0.5, 12.0)


@dataclass(frozen=True)
class Usage(Saved):
    """What is ordinary in a corpus, and so says nothing of any one theme.

    Attributes
    ----------
    centre, word_centre : the mean vectors of its passages, and of its words
    common : words in many of its passages, such as "patient" in a hospital's
    background : its own subject, and common words that turn up in any context
    subjects, contexts : sets of words that it uses for one subject, with commas between, and the
        mean meaning of each set's passages
    """

    centre: Annotated[Array, Checked("dimensions", dtype=np.float32)]
    word_centre: Annotated[Array, Checked("dimensions", dtype=np.float32)]
    stop_words: Sequence[str]
    common: Sequence[str]
    background: Sequence[str]
    subjects: Sequence[str] = ()
    contexts: Annotated[Array | None, Checked("subjects", "dimensions", dtype=np.float32)] = None

    def check_state(self, state: SavedState) -> None:
        if len(self.subjects) != (0 if self.contexts is None else len(self.contexts)):
            raise state.damaged("subjects", "don't match their contexts")

    def meanings(self, vectors: Array) -> Array:
        """Of passages or definitions, without the direction that the whole corpus has."""
        return without(vectors, self.centre)

    def instances(self, meanings: Array, phrases: list[list[str]]) -> list[tuple[int, list[str]]]:
        """The corpus's own words for some themes, as "steak" and "bland" are for "the food"."""
        if self.contexts is None or not len(meanings):
            return []
        found = []
        for subject, cosines in zip(self.subjects, self.contexts @ meanings.T, strict=False):
            theme, words = int(cosines.argmax()), subject.split(", ")
            is_named = not set(words).isdisjoint(w for p in phrases[theme] for w in p.split())
            is_same = not set(words[:3]).isdisjoint(phrases[theme])
            if cosines[theme] > (_SAME if is_same else _NAMED_INSTANCE if is_named else _INSTANCE):
                found.append((theme, words))
        return found

    def senses(self, vectors: Array) -> Array:
        """Of words or phrases that were encoded alone."""
        return unit(vectors - self.word_centre)


@dataclass(frozen=True)
class Coder(Saved):
    """
    Attributes
    ----------
    n_given : so many of the first themes are the user's, which lose nothing to the others
    meanings : (themes, dimensions) of the definitions
    phrases, phrase_themes, senses : of all the descriptions, and then the background's
    correction, from_checks : what labels taught, and the user's checks; they add to the score
    edited : the themes that the user has since added or reworded, which count as given
    """

    given_sizes = ("width",)
    usage: Usage
    definitions: Sequence[Definition]
    n_given: Annotated[int, Checked(low=0)]
    meanings: Annotated[Array, Checked("themes", "dimensions", dtype=np.float32)]
    phrases: Sequence[str]
    phrase_themes: Annotated[Array, Checked("phrases", dtype=np.int64, low=_BACKGROUND)]
    senses: Annotated[Array, Checked("phrases", "dimensions", dtype=np.float32)]
    correction: Annotated[LinearScorer | None, Checked("width", "themes")] = None
    from_checks: Annotated[LinearScorer | None, Checked("width", "themes")] = None
    edited: Annotated[Array | None, Checked("edited", dtype=np.int64, low=0)] = None

    @classmethod
    def of(
        cls,
        definitions: Sequence[Definition],
        n_given: int,
        usage: Usage,
        lexicon: Lexicon,
        edited: Array | None = None,
        owners: Mapping[str, int] | None = None,
    ) -> Self:
        """`owners` has each phrase's theme before an edit, which hands it to no other."""
        lines = _lines(definitions, usage, lexicon)
        phrases = [_phrases(line, usage, lexicon) for line in lines]
        meanings = usage.meanings(lexicon.vectors(lines))
        given = [n for n in _given(n_given, edited).tolist() if definitions[n].name]
        for place, words in usage.instances(meanings[given], [phrases[n] for n in given]):
            theme = given[place]
            # What a description has, or rules out, is not for the corpus to add.
            said = definitions[theme].description.lower()
            # A codebook comes before the draft, but an edit takes no words from other themes.
            others = phrases[:n_given] if theme < n_given else phrases
            free = (w for w in words if (owners or {}).get(w, theme) in (theme, _BACKGROUND))
            phrases[theme] += [w for w in free if w not in said and all(w not in p for p in others)]
        themes = np.repeat(np.arange(len(phrases)), [len(own) for own in phrases])
        listed = [phrase for own in phrases for phrase in own]
        background = [word for word in usage.background if word not in listed]
        return cls(
            usage,
            list(definitions),
            n_given,
            meanings,
            [*listed, *background],
            np.append(themes, np.full(len(background), _BACKGROUND)),
            usage.senses(lexicon.vectors([*listed, *background])),
            edited=edited,
        )

    def redefined(self, definitions: Sequence[Definition], lexicon: Lexicon) -> "Coder":
        """With some definitions changed, or more at the end."""
        n_themes, before = len(definitions), self.definitions
        edited = [n for n in range(n_themes) if n >= len(before) or definitions[n] != before[n]]
        if not edited:
            return self
        # Reversed, so that a phrase which a codebook shares with the draft is the codebook's.
        owners = dict(zip(self.phrases[::-1], self.phrase_themes[::-1].tolist(), strict=True))
        coder = Coder.of(definitions, self.n_given, self.usage, lexicon, np.array(edited), owners)
        if (old := self.correction) is None:
            return coder
        # What labels taught of a theme goes with the definition that it corrected.
        kept = scipy.sparse.eye(len(before), n_themes, dtype=np.float32, format="csr")
        kept = kept.multiply(~np.isin(np.arange(n_themes), edited)).tocsr()
        parts = old.on_embeddings @ kept, old.on_terms @ kept, old.offsets @ kept
        return replace(coder, correction=LinearScorer(*parts, old.tfidf))

    def words_for(self, examples: EmbeddedPassages) -> list[str]:
        """Their own words that are nearest to what they mean together."""
        words = sorted({*examples.words(self._stop_words).distinct} - {*self.usage.background})
        meaning = self.usage.meanings(examples.subjects()).sum(axis=0)
        cosines = self.usage.senses(examples.lexicon.vectors(words)) @ meaning
        ranked = np.argsort(-cosines, kind="stable")[:_MOST_WORDS]
        return [words[n] for n in ranked if cosines[n] >= _TELLING * cosines.max()]

    def check_state(self, state: SavedState) -> None:
        fits = len(self.phrases) == len(self.senses) and len(self.definitions) == len(self.meanings)
        themes = set(self.phrase_themes.tolist()) - {_BACKGROUND}
        fits &= bool(
            _given(min(self.n_given, len(self.meanings) + 1), self.edited).max(initial=0)
            < len(self.meanings)
        )
        if not fits or themes != set(range(len(self.meanings))):
            raise state.damaged("definitions", "don't match their vectors")

    def scores(self, passages: EmbeddedPassages) -> Array:
        """(passages, themes) in float64, where the batch's size can't show in the rounding."""
        scores = self.evidence(passages)[0]
        for correction in filter(None, (self.correction, self.from_checks)):
            scores += correction.scores(passages)
        return scores

    def evidence(self, passages: EmbeddedPassages) -> tuple[Array, Array]:
        """The scores by the definitions alone, and whether a passage has one of their phrases."""
        words = passages.words(self._stop_words)
        by_word = largest_by_row(words.incidence, self._word_scores(words, passages.lexicon))
        for theme, pattern in self._patterns.items():
            by_word[words.holding(pattern), theme] = 1
        by_meaning = self.usage.meanings(passages.subjects().astype(np.float64)) @ self.meanings.T
        scores = (by_meaning + _WORD_WEIGHT * by_word) / (1 + _WORD_WEIGHT)
        outright = by_word >= 1
        scores[:, self._silent] = _SILENT
        return scores - _PASSAGE_RIVALRY * (self._best_rival(scores) - scores) * ~outright, outright

    def _word_scores(self, words: Words, lexicon: Lexicon) -> Array:
        """(words, themes). Most of a batch's words were in an earlier one."""
        found = {word: self._known_words.get(word) for word in words.distinct}
        new = [word for word, scores in found.items() if scores is None]
        found.update(scored := dict(zip(new, self._score_words(new, lexicon), strict=True)))
        if len(self._known_words) < _MOST_KNOWN_WORDS:
            self._known_words.update(scored)
        return np.array([*found.values()]).reshape(len(found), len(self.definitions))

    @cached_property
    def _known_words(self) -> dict[str, Array]:
        return {}

    def _score_words(self, words: list[str], lexicon: Lexicon) -> Array:
        senses = self.usage.senses(lexicon.vectors(words).astype(np.float64))
        cosines = senses @ self.senses.T
        for word, phrase in zip(*np.nonzero(cosines > THRESHOLD), strict=True):
            written, wanted = words[word], self.phrases[phrase]
            if written != wanted and written in self.usage.background:
                cosines[word, phrase] *= self.phrase_themes[phrase] == _BACKGROUND
            elif cosines[word, phrase] > _SAME_WORD and is_form_of(written, wanted):
                cosines[word, phrase] = 1
            elif any(is_form_of(written, part) for part in self._common_parts[phrase]):
                cosines[word, phrase] = 0
        scores = largest_by_row(self._phrases_by_theme, cosines.T).T
        scores, background = scores[:, :-1] * ~self._silent, scores[:, -1:]
        rivals = np.maximum(self._best_rival(scores), background * (background > _IN_BACKGROUND))
        return np.asarray(np.maximum(scores - _WORD_RIVALRY * (rivals - scores), 0))

    def _best_rival(self, scores: Array) -> Array:
        """In each row, the best score of all or, for a theme of the user's, the best of those."""
        best = np.repeat(scores.max(axis=1, keepdims=True), scores.shape[1], axis=1)
        given = _given(self.n_given, self.edited)
        best[:, given] = scores[:, given].max(axis=1, keepdims=True, initial=-1)
        return best

    @cached_property
    def _silent(self) -> Array:
        return np.array([not definition.name for definition in self.definitions])

    @cached_property
    def _stop_words(self) -> frozenset[str]:
        return frozenset(self.usage.stop_words)

    @cached_property
    def _phrases_by_theme(self) -> Counts:
        """Sparse (themes + 1, phrases), with the background last."""
        themes, n_rows = self.phrase_themes, len(self.definitions) + 1
        cells = np.ones(len(themes)), (themes % n_rows, np.arange(len(themes)))
        return scipy.sparse.csr_matrix(cells, shape=(n_rows, len(themes)))

    @cached_property
    def _common_parts(self) -> list[list[str]]:
        """Of each phrase, the words that don't stand for it, as in "patient transport"."""
        common = set(self.usage.common)
        parts = [[w for w in p.split() if w not in self._stop_words] for p in self.phrases]
        return [
            [word for word in own if word in common] if len(own) > 1 and {*own} - common else []
            for own in parts
        ]

    @cached_property
    def _patterns(self) -> dict[int, re.Pattern[str]]:
        """By theme, its phrases of several words, with any short ending."""
        found: dict[int, list[str]] = {}
        for phrase, theme in zip(self.phrases, self.phrase_themes.tolist(), strict=True):
            if " " in phrase and theme != _BACKGROUND:
                endings = (re.escape(w) + r"\w{0,3}" * (len(w) > 2) for w in phrase.split())
                found.setdefault(theme, []).append(" ".join(endings))
        return {theme: re.compile(f" (?:{'|'.join(own)}) ") for theme, own in found.items()}

    def taught(self, passages: EmbeddedPassages, truth: Array, known: Array) -> Self:
        """With a correction from texts whose labels are themes."""
        n_themes = len(self.definitions)
        start = np.vstack([self.evidence(part)[0] for part, _ in passages.batches(n_themes)])
        return replace(self, correction=fit_correction(passages, start, truth, known, BY_LABELS))


def fit_correction(
    passages: EmbeddedPassages, start: Array, truth: Array, known: Array, how: Schooling
) -> LinearScorer:
    """What to add to the (passages, themes) scores `start`. Each text has a passage.

    `truth` and `known` are (texts, themes) bool. A text has a theme if its best passage does,
    so that one is drawn above the threshold, or else below, by a squared hinge loss.
    """
    n_themes, rows, firsts = start.shape[1], passages.spans.row, passages.spans.indptr[:-1]
    features = TextFeatures.of(passages, n_themes, how.term_length, by_text=False)
    start, signs = start.astype(np.float32), np.where(truth, 1, -1).astype(np.float32)
    n_with, n_without = (truth & known).sum(axis=0), (~truth & known).sum(axis=0)
    odds = (n_without + 1) / (n_with + 1)
    costs = (np.where(truth, odds**how.balance, 1) * known).astype(np.float32)
    # A term has a weight only for the themes that it was seen with, as in `LogisticRegression`.
    seen = (features.terms.T @ scipy.sparse.csr_matrix(truth[rows], dtype="f4")).tocoo()
    width = features.embeddings.shape[1]
    cuts = np.cumsum([width * n_themes, seen.nnz])
    penalties = (how.penalty * (1 + how.shrinkage / (n_with + 0.5)))[
        np.concatenate([np.tile(np.arange(n_themes), width), seen.col, np.arange(n_themes)])
    ]

    def weights(parameters: Array) -> tuple[Array, Counts, Array]:
        dense, scattered, offsets = np.split(parameters.astype(np.float32), cuts)
        on_terms = scipy.sparse.csr_matrix((scattered, seen.coords), shape=seen.shape)
        return dense.reshape(-1, n_themes), on_terms, offsets

    def loss(parameters: Array) -> tuple[float, Array]:
        on_embeddings, on_terms, offsets = weights(parameters)
        scores = start + features.embeddings @ on_embeddings + offsets
        scores += features.terms @ on_terms.toarray()
        best = np.maximum.reduceat(scores, firsts)
        short = np.maximum(how.margin - signs * (best - THRESHOLD), 0)
        errors = (scores == best[rows]) * (-signs * short * costs)[rows]
        by_term = (features.terms.T @ errors)[seen.coords]
        gradient = [(features.embeddings.T @ errors).ravel(), by_term, errors.sum(axis=0)]
        pull = penalties * parameters
        total = (costs * np.square(short)).sum(dtype=float) + pull @ parameters
        return total / 2, np.concatenate(gradient) + pull

    best = scipy.optimize.minimize(
        loss, np.zeros(len(penalties)), method="L-BFGS-B", jac=True, options=_OPTIONS
    )
    return features.scorer(*weights(best.x))


def _given(n_given: int, edited: Array | None) -> Array:
    return np.arange(n_given) if edited is None else np.union1d(np.arange(n_given), edited)


def is_form_of(word: str, other: str) -> bool:
    """Whether the two are spelt alike but for a short ending, as "delayed" and "delays" are."""
    stem = max(min(len(word), len(other)) - 1, 3)
    return " " not in other and word[:stem] == other[:stem] and abs(len(word) - len(other)) <= 4


def _lines(definitions: Sequence[Definition], usage: Usage, lexicon: Lexicon) -> list[str]:
    """What each theme is coded by. The description decides, and a name only adds to it."""
    names = [each.name.removesuffix(IN_GENERAL).replace("_", " ") for each in definitions]
    described = [_EXCLUSION.sub("", each.description.lower()).strip() for each in definitions]
    senses = usage.senses(lexicon.vectors([*map(str.lower, names), *described]))
    cosines = senses[: len(names)] @ senses[len(names) :].T
    cosines[:, [not name for name in names]] = -1
    agrees = cosines.diagonal() > np.maximum(cosines.max(axis=1) - _ANOTHERS_NAME, _NAME_AGREES)
    return [
        name if not any(map(str.isalnum, line)) else f"{name}: {line}" if helps else line
        for name, line, helps in zip(names, described, agrees, strict=True)
    ]


def _phrases(line: str, usage: Usage, lexicon: Lexicon) -> list[str]:
    phrases = [lexicon.spelling(part) for part in _BETWEEN_PHRASES.split(line.lower())]
    stop_words = set(usage.stop_words)
    phrases = [phrase for phrase in phrases if set(phrase.split()) - stop_words]
    for words in (phrase.split() for phrase in list(phrases)):
        # "How easy it is to use" comes down to "easy".
        runs = " ".join("|" if word in stop_words else word for word in words).split("|")
        kept = [run.strip() for run in runs if run.strip() not in ("", *usage.background)]
        if len(kept) == 1 and (len(words) > 2 or words[0] in ("the", "a", "an", "how")):
            phrases += kept
    return list(dict.fromkeys(phrases)) or [line.lower()]
