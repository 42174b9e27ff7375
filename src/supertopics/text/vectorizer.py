"""The scikit-learn transformer from raw texts to counts."""

import numbers
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from supertopics.core.arrays import Array, Counts
from supertopics.core.errors import InputError
from supertopics.core.internal import internal
from supertopics.core.memory import make_room
from supertopics.core.notes import Note, Quote, detail, notice
from supertopics.core.options import spell
from supertopics.core.state import PickledAsState, SavedState, State
from supertopics.core.terminal import counted, listed
from supertopics.text.cleaning.boilerplate import Boilerplate
from supertopics.text.cleaning.characters import clean
from supertopics.text.cleaning.languages import LANGUAGE_NAMES, detect_languages, language_code
from supertopics.text.cleaning.rules import TextRules
from supertopics.text.inputs import as_texts
from supertopics.text.tokens.ngrams import Ngrams
from supertopics.text.tokens.stop_words import default_stop_words, own_stop_words
from supertopics.text.tokens.streams import TermCounter, WordStream, read_streams
from supertopics.text.tokens.tokenizer import JOINER, Tokenizer
from supertopics.text.tokens.vocabulary import (
    TermStatistics,
    Vocabulary,
    choose_vocabulary,
    english_tagger,
)

_PHRASE_MODES = ("auto", "none", "adjective-noun")

_QUOTED_CHARACTERS = 80


class Vectorizer(PickledAsState, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[misc,call-arg]
    """Turn raw texts into a sparse matrix of word and phrase counts.

    Parameters
    ----------
    language : str, default="auto"
        An English name or ISO 639-1 code; "auto" detects it.
    stop_words : "auto", list of str or None, default="auto"
        Words not to count. "auto" is the language's function words, and keeps negations and
        words of judgement. A list replaces it.
    extra_stop_words : list of str, optional
        Added to `stop_words`.
    phrases : {"auto", "none", "adjective-noun"}, default="auto"
        "auto" counts frequent collocations, such as credit_card, in place of their words.
        "adjective-noun" counts such pairs and nothing else; it is for English, and needs the
        extra `tagger`.
    max_words : int, optional
        The most terms to keep, those in most documents first. By default 10,000.
    min_df, max_df : int or float, optional
        Bounds on how many documents (int), or what share of them (float), hold a term. The
        defaults follow from the corpus.
    vocabulary : list of str, optional
        Count exactly these terms, in this order, and learn none.
    keep_boilerplate : bool, default=False
        Count what is otherwise set aside as not the writer's: lines that many texts repeat,
        such as signatures and publishers' notices, placeholders, and @handles.

    Attributes
    ----------
    vocabulary_ : dict
        Each term's column.
    language_ : str
        The ISO 639-1 code of the main language.

    Examples
    --------
    >>> vectorizer = Vectorizer(language="en")
    >>> counts = vectorizer.fit_transform(["The soup wasn't hot.", None, "Cold soup,<br>cold tea"])
    >>> vectorizer.get_feature_names_out().tolist()
    ['cold', 'hot', 'not', 'soup', 'tea']
    >>> counts.toarray().tolist()
    [[0, 1, 1, 1, 0], [0, 0, 0, 0, 0], [2, 0, 0, 1, 1]]
    """

    def __init__(
        self,
        *,
        language: str = "auto",
        stop_words: str | Collection[str] | None = "auto",
        extra_stop_words: Collection[str] | None = None,
        phrases: str = "auto",
        max_words: int | None = None,
        min_df: float | None = None,
        max_df: float | None = None,
        vocabulary: Collection[str] | None = None,
        keep_boilerplate: bool = False,
    ) -> None:
        self.language = language
        self.stop_words = stop_words
        self.extra_stop_words = extra_stop_words
        self.phrases = phrases
        self.max_words = max_words
        self.min_df = min_df
        self.max_df = max_df
        self.vocabulary = vocabulary
        self.keep_boilerplate = keep_boilerplate

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the language, phrases and vocabulary of the texts `X`. `y` is ignored."""
        texts = as_texts(X)
        return self.prepare(texts).fit_statistics(self.gather(texts))

    def fit_transform(self, X: Any, y: Any = None) -> Counts:
        """The same as `fit` and then `transform`, but reads the texts once."""
        return self._count(self._fit_and_stream(as_texts(X)))[0]

    def transform(self, X: Any) -> Counts:
        """Counts of shape (texts, terms). A missing or blank text gives a row of zeros."""
        return self.count_with_coverage(X)[0]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The terms, in column order."""
        check_is_fitted(self)
        return np.array(list(self.vocabulary_), dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Accept a pipeline's setting. Counts stay sparse whatever it is, or the global one."""
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle from before the rules had versions goes on reading by the first.
        state = {"keep_boilerplate": False, **state}
        if "_tokenizer" in state:
            state["_rules"] = TextRules(state.pop("_tokenizer"), version=1)
        super().__setstate__(state)

    def _is_fitted(self) -> bool:
        return hasattr(self, "vocabulary_")

    __sklearn_is_fitted__ = _is_fitted

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.transformer_tags.preserves_dtype = []
        return tags

    @internal
    def prepare(self, sample_texts: Any) -> Self:
        """Settle the language, boilerplate and stop list. Copies can then `gather` anywhere."""
        if hasattr(self, "vocabulary_"):  # so that a failed refit doesn't pass for fitted
            delattr(self, "vocabulary_")
        _check_settings(
            phrases=self.phrases, max_words=self.max_words, min_df=self.min_df, max_df=self.max_df
        )
        texts = as_texts(sample_texts)
        if isinstance(self.language, str) and self.language == "auto":
            shares = detect_languages(texts)
            languages, note = list(shares) or ["en"], _detected_language_note(shares)
        else:
            languages = [language_code(self.language)]
            note = detail(
                "language", "Language: {name}, as given.", name=LANGUAGE_NAMES[languages[0]]
            )
        self._rules, self.language_ = TextRules(Tokenizer(languages)), languages[0]
        if not self.keep_boilerplate:
            self._rules = TextRules.with_boilerplate_of(texts, self._rules.tokenizer)
        self._notes = [note]
        self._stop_list = self._settle_stop_words()
        self._too_common: frozenset[str] = frozenset()
        self._only_phrases = self.phrases == "adjective-noun" and self.vocabulary is None
        if self._only_phrases:
            if self.language_ != "en":
                raise InputError(
                    f"{spell('phrases', self.phrases)} is for English, but the language is "
                    f"{LANGUAGE_NAMES[self.language_]}. Use {spell('phrases', 'auto')}, or "
                    f"{spell('language', 'en')}."
                )
            english_tagger()  # A missing extra is better found before the corpus is read.
        return self

    @internal
    def gather(self, texts: Any) -> TermStatistics:
        """The statistics of some of the rows, for `TermStatistics.merge`."""
        return self._statistics(self._streams(as_texts(texts)))

    @internal
    def fit_statistics(self, statistics: TermStatistics) -> Self:
        """Choose the vocabulary from the merged statistics of all the rows."""
        if self.vocabulary is not None:
            terms = _fixed_terms(self.vocabulary)
            self._notes[1:] = [
                detail("vocabulary", "Vocabulary: {n:counted term}, as given.", n=len(terms))
            ]
            self._set_terms(terms, is_given=True)
            return self
        chosen = choose_vocabulary(
            statistics,
            languages=self._rules.tokenizer.languages,
            stop_words=self._stop_list,
            phrases=self.phrases,
            max_words=self.max_words,
            min_df=self.min_df,
            max_df=self.max_df,
        )
        # As stop words, they aren't reported as unknown in new texts.
        self._too_common = frozenset(chosen.too_common)
        self._notes[1:] = _vocabulary_notes(chosen)
        self._set_terms(chosen.terms, is_given=False)
        return self

    @internal
    def count_with_coverage(self, texts: Any) -> tuple[Counts, Array]:
        """The counts, and how many of each text's words are neither known nor stop words."""
        check_is_fitted(self)
        return self._count(self._streams(as_texts(texts), self._too_common))

    @internal
    def count_cleaned(self, passages: Sequence[str]) -> tuple[Counts, Array]:
        """As `count_with_coverage`, for parts of texts that its rules have already cleaned."""
        return self._count(read_streams(passages, self._rules, self.stop_list(), cleaned=True))

    @internal
    def count_with_ngrams(self, texts: Any) -> tuple[Counts, Array, Ngrams]:
        """As `count_with_coverage`, and every word and pair too, from one reading."""
        check_is_fitted(self)
        return self._count_with_ngrams(self._streams(as_texts(texts), self._too_common))

    @internal
    def fit_with_ngrams(self, texts: Any) -> tuple[Counts, Array, Ngrams]:
        """The same as `fit` and then `count_with_ngrams`, but reads the texts once."""
        return self._count_with_ngrams(self._fit_and_stream(as_texts(texts)))

    @internal
    def stop_list(self) -> frozenset[str]:
        """The words that are never counted, whether listed or found too common."""
        return self._stop_list | self._too_common

    @internal
    def learns_every_common_word(self) -> bool:
        """Whether a word that it doesn't know must have been rare in its texts."""
        is_bounded = self.min_df is not None or self.max_words is not None
        return not (self._terms_are_given or self._only_phrases or is_bounded)

    @internal
    def rules(self) -> TextRules:
        """How this vectorizer cleans a text and splits it. They are settled by `prepare`."""
        return self._rules

    @internal
    def notes(self) -> list[Note]:
        """What the fit decided."""
        return [*self._notes, *_boilerplate_notes(self._rules.boilerplate)]

    @internal
    def export_state(self) -> State:
        """All that `transform` needs, for a model file."""
        check_is_fitted(self)
        return {
            **self._rules.export_state(),
            "stop_words": sorted(self._stop_list),
            "too_common": sorted(self._too_common),
            "vocabulary": list(self.vocabulary_),
            "vocabulary_is_given": self._terms_are_given,
            "only_phrases": self._only_phrases,
            "notes": list(map(str, self._notes)),
        }

    @internal
    def import_state(self, state: SavedState) -> None:
        """Become the vectorizer that `export_state` wrote, in this release or an earlier one."""
        rules, terms = TextRules.from_state(state), state.strings("vocabulary")
        if not terms or len(set(terms)) < len(terms):
            raise state.damaged("vocabulary", "is empty or repeats a term")
        self._rules, self.language_ = rules, rules.tokenizer.languages[0]
        self._stop_list = frozenset(state.strings("stop_words"))
        self._too_common = frozenset(state.strings("too_common"))
        self._only_phrases = state.value("only_phrases", bool)
        self._notes = [detail("saved", "{note}", note=note) for note in state.strings("notes")]
        self._set_terms(terms, is_given=state.value("vocabulary_is_given", bool))

    def _settle_stop_words(self) -> frozenset[str]:
        own = _word_list("extra_stop_words", self.extra_stop_words)
        packaged: set[str] = set()
        if isinstance(self.stop_words, str) and self.stop_words == "auto":
            packaged = default_stop_words(self._rules.tokenizer)
            if not packaged:
                wording = "{language} There is no stop list for it, so consider giving your own."
                self._notes = [notice("no_stop_list", wording, language=str(self._notes[0]))]
        else:
            own += _word_list("stop_words", self.stop_words, "'auto', a list of words or None")
        return frozenset(packaged | own_stop_words(own, self._rules.tokenizer))

    def _set_terms(self, terms: list[str], *, is_given: bool) -> None:
        # Exact spellings come first, so that they win where two terms could match the same words.
        columns: dict[tuple[str, ...], int] = {(term,): i for i, term in enumerate(terms) if term}
        for column, term in enumerate(terms):
            runs = [tuple(term.split(JOINER))]
            if is_given:
                for written in (term, term.replace(JOINER, " ")):
                    runs.append(
                        tuple(word for _, _, word in self._rules.tokenizer.words(clean(written)))
                    )
            for run in runs:
                if run and all(run):
                    columns.setdefault(run, column)
        stopped = [tuple(entry.split(JOINER)) for entry in self._stop_list if JOINER in entry]
        stop_phrases = [] if is_given else filter(all, stopped)
        self._counter = TermCounter(columns, len(terms), stop_phrases)
        self._terms_are_given = is_given
        self.vocabulary_ = {term: column for column, term in enumerate(terms)}

    def _streams(
        self, texts: list[str], also_stopped: frozenset[str] = frozenset()
    ) -> Iterator[WordStream]:
        return read_streams(texts, self._rules, self._stop_list | also_stopped)

    def _fit_and_stream(self, texts: list[str]) -> Iterator[WordStream]:
        self.prepare(texts)
        streams = deque(self._streams(texts))
        self.fit_statistics(self._statistics(streams))
        # Each stream's memory is given up as its counts take their place.
        return (streams.popleft().without(self._too_common) for _ in range(len(streams)))

    def _count_with_ngrams(self, streams: Iterable[WordStream]) -> tuple[Counts, Array, Ngrams]:
        blocks: list[Ngrams] = []

        def passing() -> Iterator[WordStream]:
            for stream in streams:
                blocks.append(Ngrams.of_stream(stream))
                yield stream

        counts, unknown = self._count(passing())
        make_room(len(unknown))
        return counts, unknown, Ngrams.stack(blocks)

    def _statistics(self, streams: Iterable[WordStream]) -> TermStatistics:
        if self.vocabulary is not None:
            return TermStatistics.merge([])
        return TermStatistics.merge(
            TermStatistics.of_stream(stream, with_pairs=self.phrases != "none")
            for stream in streams
        )

    def _count(self, streams: Iterable[WordStream]) -> tuple[Counts, Array]:
        blocks = [sparse.csr_matrix((0, len(self.vocabulary_)), dtype=np.int32)]
        unknown = [np.zeros(0, dtype=np.int64)]
        for stream in streams:
            block, missed = self._counter.count(stream)
            if self._only_phrases:
                # Most words are passed over by design, so only a text with no phrase is unknown.
                missed[block.getnnz(axis=1) > 0] = 0
            blocks.append(block)
            unknown.append(missed)
        return sparse.vstack(blocks, format="csr"), np.concatenate(unknown)


def _check_settings(*, phrases: Any, max_words: Any, min_df: Any, max_df: Any) -> None:
    """Refuse a value that is out of range or of the wrong type."""
    if not (isinstance(phrases, str) and phrases in _PHRASE_MODES):
        raise InputError(f"{spell('phrases', phrases)} must be 'auto', 'none' or 'adjective-noun'.")
    if max_words is not None and not (_is_whole(max_words) and max_words >= 1):
        raise InputError(f"{spell('max_words', max_words)} must be a whole number of 1 or more.")
    for name, bound in (("min_df", min_df), ("max_df", max_df)):
        is_share = isinstance(bound, numbers.Real) and not isinstance(bound, bool)
        if bound is not None and not (
            bound >= 1 if _is_whole(bound) else is_share and 0 <= bound <= 1
        ):
            raise InputError(
                f"{spell(name, bound)} must be a whole number of documents (1 or more), or a "
                "share of them (0.0 to 1.0)."
            )
    if None not in (min_df, max_df) and _is_whole(min_df) == _is_whole(max_df) and min_df > max_df:
        raise InputError(f"{spell('min_df', min_df)} must not be above {spell('max_df', max_df)}.")


def _is_whole(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def _detected_language_note(shares: Mapping[str, float]) -> Note:
    if not shares:
        wording = "Language: English is assumed, as the texts show no clear sign of any."
        return notice("language_assumed", wording)
    if len(shares) == 1:
        name = LANGUAGE_NAMES[next(iter(shares))]
        return detail("language", "Language: {name}, detected from the texts.", name=name)
    mix = ", ".join(f"{LANGUAGE_NAMES[code]} ({share:.0%})" for code, share in shares.items())
    return detail("languages", "Languages: {names}, detected from the texts.", names=mix)


def _fixed_terms(vocabulary: Any) -> list[str]:
    """The terms of a given vocabulary, in column order."""
    terms = _word_list("vocabulary", vocabulary, "a list of terms or None")
    if isinstance(vocabulary, Mapping):
        if set(vocabulary.values()) != set(range(len(terms))):
            raise InputError(f"vocabulary must map its terms to the columns 0 to {len(terms) - 1}.")
        terms.sort(key=vocabulary.__getitem__)
    elif isinstance(vocabulary, Set):
        terms.sort()
    if not terms:
        raise InputError("vocabulary is empty. List some terms, or pass None to learn them.")
    term, times = Counter(terms).most_common(1)[0]
    if times > 1:
        raise InputError(
            f"vocabulary holds {term!r} {times} times, but each term must be distinct."
        )
    return terms


def _word_list(name: str, words: Any, allowed: str = "a list of words or None") -> list[str]:
    """The parameter `name` as a list of strings; empty for None."""
    if words is None:
        return []
    # An iterator would be used up by the first fit.
    if isinstance(words, str | bytes | Iterator) or not isinstance(words, Iterable):
        raise InputError(f"{name}={words!r} must be {allowed}.")
    for word in words:
        if not isinstance(word, str):
            raise InputError(f"{name} holds {word!r}, but must hold only strings.")
    return [str(word) for word in words]


def _vocabulary_notes(vocabulary: Vocabulary) -> list[Note]:
    sizes = {"word": len(vocabulary.terms) - vocabulary.n_phrases, "phrase": vocabulary.n_phrases}
    size = " and ".join(counted(number, noun) for noun, number in sizes.items() if number)
    floor = vocabulary.min_documents
    wording = "Vocabulary: {size}" + (", from {floor:,} or more texts." if floor > 1 else ".")
    notes = [detail("vocabulary", wording, size=size, floor=floor)]
    if vocabulary.too_common:
        terms = listed(vocabulary.too_common, quoted=False)
        notes.append(notice("too_common", "Left out as too common: {terms}.", terms=terms))
    return notes


def _boilerplate_notes(boilerplate: Boilerplate | None) -> list[Note]:
    if boilerplate is None or not boilerplate.hashes:
        return []
    lines = (
        f"“{line[:_QUOTED_CHARACTERS]}{'…' * (len(line) > _QUOTED_CHARACTERS)}”"
        for line in boilerplate.examples
    )
    return [
        notice(
            "boilerplate",
            "Boilerplate was set aside in {share:.0%} of the texts: lines "
            "{lines:such as %s|that many of them repeat}. To keep it, give {option}.",
            share=max(boilerplate.share, 0.01),
            lines=Quote(", ".join(lines)),
            option=spell("keep_boilerplate", True),
        )
    ]
