"""The words that rose in a new wave, gathered into subjects."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.stats import binom

from supertopics.core.arrays import Array, Counts
from supertopics.text.cleaning.rules import TextRules
from supertopics.text.naming.words import lemmatiser
from supertopics.text.passages import sentences
from supertopics.text.tokens.ngrams import WordSpread
from supertopics.text.tokens.streams import read_streams

# Fewer texts make no subject, and a name in so few might be somebody's.
_FEWEST_TEXTS = 5
# Over all the words together, an unchanged wave shows a rise at most this often.
_FALSE_ALARMS = 0.02
# A word must be this many times as common as before. It is tested against the lower figure,
# as words drift a little between any two samples, which a large wave would otherwise detect.
_LEAST_RISE, _TESTED_RISE = 3, 1.25
# A word that is only likely to have risen can't start a subject, but may join one.
_LIKELY = 0.01
# An earlier release kept only its vocabulary. A word outside it that is now in this share of the
# texts would all but surely have entered it, had it been as common then.
_UNKNOWN_SHARE, _FEWEST_UNKNOWN = 0.03, 10

_MOST_SUBJECTS, _MOST_WORDS, _MOST_CANDIDATES = 10, 10, 500
# "Vaccine" and "vaccinated" share six letters; "order" and "ordinary" only three.
_STEM_LETTERS = 5
# A word joins a subject if it takes a text this part of the way from the subject's overall share
# to certainty. Words that are merely both common, as "vaccine" and "year" are, stay near 0.
# A subject that is in most texts goes with many words, so it needs more, and none may be chance.
_LEAST_PULL, _PULL_ABOVE_SHARE, _JOINING_P_VALUE = 0.5, 0.2, 0.001
# A subject whose first word was in fewer of the earlier texts is new, and not merely rising.
_HARDLY_SEEN = 0.005
# A word with no other beside it may only be a turn of speech, as "year" is a year on, unless it
# is this many times as common as before.
_LONE_RISE = 6
_TEXTS_FOR_WORDING = 200
# A word goes by a phrase that most of its uses have, and by "fed up" if nearly all do.
_MOSTLY, _ALWAYS, _LONGEST_PHRASE = 0.5, 0.9, 10
# An example of about this many characters reads best.
_EXAMPLE_LENGTH, _LONGEST_EXAMPLE = 70, 200


@dataclass(frozen=True)
class WaveWords:
    """Which texts hold which words.

    Attributes
    ----------
    occurs : (texts, words) bool, stored by column
    is_content : (words,) neither a stop word nor a number
    """

    words: list[str]
    occurs: Counts
    is_content: Array

    @classmethod
    def of(cls, texts: Sequence[str], rules: TextRules, stop_words: Set[str]) -> Self:
        """`texts` are raw, and there is at least one."""
        columns: dict[str, int] = {}
        content: set[str] = set()
        rows, places, done = [], [], 0
        for stream in read_streams(texts, rules, stop_words):
            numbers = np.array([columns.setdefault(word, len(columns)) for word in stream.words])
            content.update(np.array(stream.words, dtype=object)[stream.is_content])
            rows.append(stream.rows()[stream.tokens > 0] + done)
            places.append(numbers[stream.tokens[stream.tokens > 0]].astype(np.int32))
            done += len(stream.lengths)
        entries = np.concatenate(rows), np.concatenate(places)
        occurs = sparse.csc_matrix((np.ones(len(entries[0]), bool), entries), (done, len(columns)))
        return cls(list(columns), occurs, np.array([word in content for word in columns]))

    @property
    def n_texts(self) -> Array:
        """How many texts hold each word."""
        return np.asarray(np.diff(self.occurs.indptr))


class Rises(NamedTuple):
    """How much commoner each word of a `WaveWords` has become, and whether beyond chance."""

    before: Array  # the share of the earlier texts that held it; NaN if that isn't known
    excess: Array  # the share of the new texts that hold it, beyond what was to be expected
    sure: Array
    likely: Array


def rises_against(wave: WaveWords, earlier: WordSpread) -> Rises:
    """Exact tests of whether a word's texts fall to the new wave more than its size explains."""
    n_new, now = wave.occurs.shape[0], wave.n_texts
    then = earlier.text_counts(wave.words)
    # Longer texts hold every word more often. Shorter ones are given no such allowance.
    size = n_new * max(wave.occurs.nnz / n_new / earlier.words_per_text, 1)
    expected = then / earlier.n_texts * size
    tested = wave.is_content & (now >= _FEWEST_TEXTS)
    probability = _TESTED_RISE * size / (_TESTED_RISE * size + earlier.n_texts)
    p_values = np.ones(len(now))
    p_values[tested] = binom.sf(now[tested] - 1, (now + then)[tested], probability)
    has_risen = now >= _LEAST_RISE * expected
    return Rises(
        then / earlier.n_texts,
        (now - expected) / n_new,
        sure=has_risen & (p_values * max(tested.sum(), 1) < _FALSE_ALARMS),
        likely=has_risen & (p_values < _LIKELY),
    )


def rises_beyond(wave: WaveWords, known: Set[str]) -> Rises:
    """Where only a vocabulary was kept: the common words that it lacks."""
    now, share = wave.n_texts, wave.n_texts / wave.occurs.shape[0]
    likely = wave.is_content & (now >= _FEWEST_TEXTS) & [word not in known for word in wave.words]
    sure = likely & (share >= _UNKNOWN_SHARE) & (now >= _FEWEST_UNKNOWN)
    return Rises(np.full(len(now), np.nan), share, sure, likely & (share >= _UNKNOWN_SHARE / 3))


def unseen_share(wave: WaveWords, earlier: WordSpread) -> float:
    """Of the texts' distinct words, the share that the earlier corpus didn't have."""
    unseen = wave.n_texts[earlier.text_counts(wave.words) == 0].sum()
    return float(unseen / max(wave.occurs.nnz, 1))


@dataclass(frozen=True)
class Subject:
    """Something that the new texts speak of, and the earlier ones seldom or never did.

    Attributes
    ----------
    description : the line that would define it as a theme
    words : those that rose most come first
    holders : (texts,) bool, whether a text speaks of it
    excess : the share of the texts that do, less the share that was to be expected
    share_before : of the earlier texts, at least; NaN if that isn't known
    word_shares : the texts that hold its first word, before and now
    sentiments : the part of its mentions with each; empty if the model reads none
    widens : a topic of the theme that it already has, whose description lacks some of its words
    """

    name: str
    description: str
    words: list[str]
    holders: Array
    example: str
    excess: float
    share_before: float
    word_shares: tuple[float, float]
    sentiments: Mapping[str, float] = field(default_factory=dict)
    widens: int | None = None

    @classmethod
    def of(
        cls, name: str, wave: WaveWords, rises: Rises, columns: Array, holders: Array, example: str
    ) -> Self:
        """From the `columns` of its words."""
        shares = wave.n_texts[columns] / len(holders)
        # Each word's texts were expected to the extent that it didn't rise.
        excess = rises.excess[columns].sum() / shares.sum() * holders.mean()
        words, before = [wave.words[n] for n in columns[:_MOST_WORDS]], rises.before[columns]
        figures = float(excess), float(before.max()), (float(before[0]), float(shares[0]))
        return cls(name, ", ".join(words), words, holders, example, *figures)

    @property
    def is_new(self) -> bool:
        """False if the earlier texts had it too, only less."""
        return not self.share_before >= _HARDLY_SEEN


def largest(subjects: Iterable[Subject]) -> list[Subject]:
    """As many as a reader will weigh, the largest rise first."""
    return sorted(subjects, key=lambda subject: -subject.excess)[:_MOST_SUBJECTS]


def risen_columns(wave: WaveWords, rises: Rises) -> Array:
    """The words that are likely to have risen, the largest rise first."""
    likely = np.flatnonzero(rises.likely | rises.sure)
    ranked = sorted(likely, key=lambda column: (-rises.excess[column], wave.words[column]))
    return np.array(ranked[:_MOST_CANDIDATES], dtype=int)


def find_subjects(
    texts: Sequence[str], wave: WaveWords, rises: Rises, rules: TextRules, stop_words: Set[str]
) -> Iterator[Subject]:
    """From the words alone: those that rose, gathered by the texts that they share."""
    candidates = risen_columns(wave, rises)
    words = [wave.words[column] for column in candidates]
    occurs = wave.occurs[:, candidates].toarray()
    lemmas = np.array([*map(lemmatiser(rules.tokenizer.languages), wave.words)], dtype=object)
    for members in _gather(words, occurs, rises.sure[candidates]):
        own, rows = [words[member] for member in members], np.flatnonzero(occurs[:, members[0]])
        cleaned = (rules.clean(texts[row]) for row in rows[:_TEXTS_FOR_WORDING])
        spoken = {
            text[start:end]: [word for _, _, word in rules.tokenizer.words(text[start:end])]
            for text in cleaned
            for start, end in sentences(text)
        }
        uses = {sentence: said for sentence, said in spoken.items() if own[0] in said}
        name = usual_phrase(list(uses.values()), own[0], stop_words)
        example = best_example(list(uses), [min(len({*own} & {*s}), 2) for s in uses.values()])
        parts = candidates[members], occurs[:, members].any(axis=1), example
        subject = Subject.of(name[0].upper() + name[1:], wave, rises, *parts)
        is_lone = all(word in name.split() or _is_form_of(own[0], word) for word in own)
        # "Lockdowns" is nothing new where "lockdown" was common.
        forms = lemmas == lemmas[candidates[members[0]]]
        now = wave.occurs[:, forms].getnnz(axis=1).astype(bool).mean()
        if not (is_lone and now < _LONE_RISE * rises.before[forms].max()):
            yield subject


def _gather(words: list[str], occurs: Array, can_start: Array) -> list[list[int]]:
    """Each subject starts from the free word that rose most, and grows twice."""
    free, groups = np.ones(len(words), dtype=bool), []
    n_texts = occurs.sum(axis=0)
    for first in np.flatnonzero(can_start):
        if not free[first]:
            continue
        inside = free & [_is_form_of(words[first], word) for word in words]
        # Words in the very same texts go together, even if that is all the texts.
        inside |= free & (occurs == occurs[:, [first]]).all(axis=0)
        for _ in range(2):
            holders = occurs[:, inside].any(axis=1)
            share, n_both = holders.mean(), occurs[holders].sum(axis=0)
            pull = max(_LEAST_PULL, share + _PULL_ABOVE_SHARE)
            is_pulled = n_both / n_texts - share >= pull * (1 - share)
            inside |= free & is_pulled & (binom.sf(n_both - 1, n_texts, share) < _JOINING_P_VALUE)
        free &= ~inside
        groups.append([int(first), *(int(i) for i in np.flatnonzero(inside) if i != first)])
    return groups


def _is_form_of(first: str, second: str) -> bool:
    shorter = min(len(first), len(second))
    shared = next((i for i in range(shorter) if first[i] != second[i]), shorter)
    is_ending = shared == shorter > 2 and abs(len(first) - len(second)) <= min(shorter - 1, 3)
    return first == second or is_ending or shared >= max(_STEM_LETTERS, shorter - 2)


def best_example(passages: Sequence[str], merits: Sequence[float] | Array) -> str:
    """The one with the most merit, less a penalty for being too long or too short."""
    lengths = np.abs(np.log([len(passage) / _EXAMPLE_LENGTH for passage in passages]))
    example = " ".join(
        max(zip(merits - 2 * lengths, passages, strict=True), default=(0, ""))[1].split()
    )
    return example[:_LONGEST_EXAMPLE] + "…" * (len(example) > _LONGEST_EXAMPLE)


def usual_phrase(uses: Sequence[Sequence[str]], word: str, stop_words: Set[str]) -> str:
    """The word with the neighbours that it mostly has, as in "track and trace".

    `uses` are the words of sentences, with "" for punctuation.
    """
    phrase, places = [word], [(own, own.index(word)) for own in uses if word in own]
    n_uses, before, counts = len(places), 0, []
    for step in (-1, 1):
        while len(phrase) < _LONGEST_PHRASE and places:
            offset = -before - 1 if step < 0 else len(phrase) - before
            beside = [own[n + offset] if 0 <= n + offset < len(own) else "" for own, n in places]
            neighbour, count = Counter(beside).most_common(1)[0]
            if not neighbour or count < _FEWEST_TEXTS or count <= _MOSTLY * n_uses:
                break
            places = list(compress(places, (other == neighbour for other in beside)))
            phrase.insert(0 if step < 0 else len(phrase), neighbour)
            before += step < 0
            counts += [count] * (step > 0)
    kept = [n for n, part in enumerate(phrase) if n == before or part not in stop_words]
    has_particle = len(kept) == 1 and len(counts) > 0 and counts[0] > _ALWAYS * n_uses
    return " ".join(phrase[kept[0] : kept[-1] + 1 + has_particle])
