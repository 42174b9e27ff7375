"""Which texts are near-duplicates: repeats, forwards, retweets, and filled-in templates."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import regex
from rensa import RMinHash
from scipy import sparse

from supertopics.core import progress
from supertopics.core.arrays import Array
from supertopics.core.notes import Note, notice
from supertopics.text.cleaning.characters import normalize
from supertopics.text.cleaning.rules import TextRules, sample_texts
from supertopics.text.inputs import as_texts
from supertopics.text.tokens.hashing import hash_bytes, hash_pairs
from supertopics.text.tokens.streams import batches
from supertopics.text.tokens.tokenizer import Tokenizer

_ASCII_SEPARATORS = bytes(code for code in range(128) if not chr(code).isalnum())
# Not \p{C}: it holds the unassigned code points, which differ between Unicode versions.
_OTHER_SEPARATORS = regex.compile(r"(?V1)[[\p{P}\p{Z}\p{Cc}\p{Cf}\p{Cs}]--\p{ASCII}]+")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


def text_fingerprints(texts: Any) -> Array:
    """A uint64 per text, blind to case, normal form, punctuation and white space.

    It is the same in every process and on every machine.
    """
    return hash_bytes(map(_letters, as_texts(texts)))


def _letters(text: str) -> bytes:
    if not text.isascii():
        text = normalize("NFKC", normalize("NFKC", text.replace("´", "'")).casefold())
        # Finding the runs first is three times as fast on a text that is mostly ASCII.
        text = _NOT_ASCII.sub(lambda run: _OTHER_SEPARATORS.sub("", run[0]), text)
        # Turkish has four letters i, which case folding doesn't pair up.
        text = text.replace("i\u0307", "i").replace("ı", "i")
    return text.encode().lower().translate(None, _ASCII_SEPARATORS)


# Texts as hashed runs of words, for telling copies.
#
# This is cruder than the tokenizer and much faster, because no Python runs per word.


# Each character becomes a byte: 0 parts words, the digits come next, and letters share the rest.
_LAST_DIGIT, _LAST_LETTER = 10, 127
_BYTES_PER_KEY = 8
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_ADDRESS = re.compile(r"(?:https?://|www\.|[@#])\S+")
_NAME = r"[ ,\n]{1,4}(?:[A-Z][\w.-]{0,20} ?){1,3}"
_GREETING = re.compile(rf"(?i:hi|hello|hey|dear){_NAME}[,:!\n]")
_SIGN_OFF = re.compile(rf"(?:[Rr]egards|[Tt]hanks|[Cc]heers|[Ss]incerely|[Bb]est,){_NAME}")
_SIGN_OFF_CHARACTERS = 50
# A pair is common from this share of the texts, and from more texts than a few copies make.
_COMMON_SHARE, _FEWEST_COMMON = 0.02, 6
_LONGEST_RUN = 6  # words, which unrelated texts seldom share even in a vocabulary of ten
# In a text of this many words, a number is a blank that was filled in.
_FORM_WORDS = 10
# A ticket's or an order's number has at least this many characters, and a count has fewer.
_SHORTEST_ID = 4
# Where more of its words are numbers, as in a table, they are what a text has to say.
_MOST_NUMBERS = 1 / 3


class Shingles(NamedTuple):
    """The pair of words that ends at each word, text after text.

    A pair that is common in the corpus takes in the pair before it, and so on. Pairs survive edits
    better than longer runs do, but unrelated texts share the common ones by chance.
    """

    hashes: Array
    starts: Array  # (texts + 1,) positions in `hashes`
    n_words: Array  # (texts,) where a character of an unspaced script is half a word
    is_whole: Array  # per hash: False where the text's start cut it short


def common_pairs(texts: Sequence[str]) -> Array:
    """The hashes of the pairs that many of these distinct, cleaned texts hold."""
    pairs = shingle(texts, np.zeros(0, dtype=np.uint64))
    rows = np.repeat(np.arange(len(texts)), np.diff(pairs.starts))
    n_texts = (
        pd.DataFrame({"row": rows, "pair": pairs.hashes}).drop_duplicates()["pair"].value_counts()
    )
    return np.sort(n_texts.index[n_texts >= max(_FEWEST_COMMON, _COMMON_SHARE * len(texts))])


def shingle(texts: Sequence[str], common: Array) -> Shingles:
    """The runs of cleaned texts, less what varies between copies: ids, addresses and the like."""
    texts = [_without_names(text) for text in texts]
    joined = " ".join(["", *texts, " " * _BYTES_PER_KEY]).encode("utf-32-le", "replace")
    # Beyond the first plane there are mostly emoji, and its last code point is no letter either.
    codes = _character_codes(np.minimum(np.frombuffer(joined, "<u4"), 0xFFFF))
    starts, lengths = _words(codes)
    first_words = np.searchsorted(starts, np.cumsum([1, *(len(text) + 1 for text in texts)]))
    sizes = np.diff(first_words)

    first_codes = codes[starts]
    is_number = (first_codes <= _LAST_DIGIT) | (codes[starts + lengths - 1] <= _LAST_DIGIT)
    n_numbers = _sums(is_number, first_words)
    n_words = sizes - n_numbers - _sums(first_codes > _LAST_LETTER, first_words) // 2
    is_form = (n_words >= _FORM_WORDS) & (n_numbers <= _MOST_NUMBERS * sizes)
    kept = ~is_number | ((lengths < _SHORTEST_ID) & ~np.repeat(is_form, sizes))

    keys = _word_keys(codes, starts[kept], lengths[kept])
    offsets = np.concatenate([[0], np.cumsum(_sums(kept, first_words))])
    places = np.arange(len(keys)) - np.repeat(offsets[:-1], np.diff(offsets))
    pairs = hash_pairs(np.roll(keys, 1) * (places >= 1), keys)
    is_common = pd.Index(common).get_indexer(pairs) >= 0
    runs, is_whole, ends = pairs.copy(), places >= 1, np.flatnonzero(is_common)
    for back in range(2, _LONGEST_RUN, 2):
        is_whole[ends] = places[ends] > back
        ends = ends[places[ends] >= back]
        runs[ends] = hash_pairs(pairs[ends - back], runs[ends])
        ends = ends[is_common[ends - back]]
    return Shingles(runs, offsets, n_words, is_whole)


def _without_names(text: str) -> str:
    """Without links, hashtags, and the names in a greeting and a sign-off."""
    if "@" in text or "#" in text or "/" in text or "www." in text:
        text = _ADDRESS.sub(" ", text)
    if sign_off := _SIGN_OFF.search(text, max(len(text) - _SIGN_OFF_CHARACTERS, 0)):
        text = f"{text[: sign_off.start()]} {text[sign_off.end() :]}"
    greeting = _GREETING.match(text)
    return text[greeting.end() :] if greeting else text


def _words(codes: Array) -> tuple[Array, Array]:
    """Each word's start and length. A character of an unspaced script is a word by itself."""
    is_letter, is_single = codes > 0, codes > _LAST_LETTER
    joins = is_letter & ~is_single
    parted = ~(joins[1:] & joins[:-1])
    starts = np.flatnonzero(parted & is_letter[1:]) + 1
    return starts, np.flatnonzero(parted & is_letter[:-1]) + 1 - starts


def _word_keys(codes: Array, starts: Array, lengths: Array) -> Array:
    """A word's first eight codes, read as one number, and its length."""
    eights = np.ndarray(len(codes) - _BYTES_PER_KEY + 1, "<u8", codes, strides=(1,))
    beyond = (8 * np.maximum(_BYTES_PER_KEY - lengths, 0)).astype(np.uint64)
    return hash_pairs(lengths.astype(np.uint64), eights[starts] << beyond >> beyond)


def _sums(flags: Array, starts: Array) -> Array:
    return np.diff(np.searchsorted(np.flatnonzero(flags), starts))


def _character_codes(points: Array) -> Array:
    codes = np.zeros(1 << 16, dtype=np.uint8)
    codes[points] = 1
    used = np.flatnonzero(codes)
    codes[used] = [_code(chr(point)) for point in used]
    return codes.take(points)


@functools.cache
def _code(character: str) -> int:
    kind = unicodedata.category(character)
    if kind == "Nd":
        return 1 + unicodedata.digit(character)
    if kind[0] not in "LM":
        return 0
    if kind == "Lo" and _UNSPACED.match(character):
        return _LAST_LETTER + 1 + ord(character) % _LAST_LETTER
    return _LAST_DIGIT + 1 + ord(character.lower()[0]) % (_LAST_LETTER - _LAST_DIGIT)


# Which texts are copies of one another: repeats, forwards, retweets, and filled-in templates.
#
# Texts are compared by the share of their runs of words that they have in common (Jaccard), as
# estimated by MinHash, and only those that meet in a band of their signatures are compared at all
# (Broder 1997; locality-sensitive hashing). Signing is per block of rows, so it can run anywhere.


# A byte from each of 64 hashes estimates the share to within about 0.06.
_SLOTS = 64
# Overlapping bands of three slots find about 8 in 10 of the pairs at 0.4, and nearly all at 0.55.
_BAND, _BAND_STEP = 3, 2
# Under 4 words a text is a copy only letter for letter. Under 12 it is if only ids, handles and
# boilerplate differ. From there the share needed falls with length: "what is the routing number
# for my Chase account" resembles the same question about another bank, and isn't its copy.
_FEWEST_WORDS = 4
# A share of 0.4 is what remains when about one word in five is changed.
_LENGTHS, _SHARES_NEEDED = (12, 20), (0.65, 0.4)
# What is passed on under a comment of up to so many characters is known by itself.
_LONGEST_COMMENT = 120
_PASSED_ON = re.compile(r"RT @|[Ff]orwarded [Mm]essage")
# A cluster this large may be a chain of texts that each resemble only the next. If its members
# aren't alike on average, it is searched again with these higher bars.
_LONG_CHAIN, _LEAST_MEAN_SHARE = 10, 0.3
_HIGHER_BARS = (0.6, 0.8, 1.0)
# With fewer clusters there is nothing to split, as where all texts fill in three templates.
_FEWEST_CLUSTERS = 20


@dataclass(frozen=True)
class DuplicateRules:
    """What many texts of a corpus share, and so makes no two of them copies."""

    reading: TextRules
    common_pairs: Array


@dataclass(frozen=True)
class Signatures:
    """All that finding copies needs to know about some rows: 84 bytes each."""

    exact: Array  # `text_fingerprints`
    own_words: Array  # a hash of the words that are the writer's
    n_words: Array
    slots: Array  # (rows, _SLOTS) uint8


@dataclass(frozen=True)
class Duplicates:
    """The rows' clusters.

    Attributes
    ----------
    clusters : (rows,) uint64, equal for copies. It is the fingerprint of the cluster's first row.
    n_near_duplicates : rows that have a copy which isn't the same letter for letter
    n_originals : the clusters that those rows make
    too_few : near-copies were left apart, because nearly every row is one
    """

    clusters: Array
    n_near_duplicates: int
    n_originals: int
    too_few: bool = False

    @property
    def n_near_copies(self) -> int:
        return self.n_near_duplicates

    def notes(self) -> list[Note]:
        """What was found, for the user; nothing if there are no near-copies."""
        if not self.n_near_duplicates:
            return []
        found = (
            "{n:,} of the {n_texts:,} texts are near-copies of {originals:counted original}, as "
            "when a template is filled in or a message is passed on. "
        )
        code = "near_duplicates"
        effect = "Copies stay on one side of every split, and count once in intervals."
        if self.too_few:
            code = "too_few_originals"
            effect = (
                "That leaves too few different texts to keep them on one side of the split, so the "
                "held-out scores say little about texts of another wording."
            )
        sizes = {"n": self.n_near_duplicates, "n_texts": len(self.clusters)}
        return [notice(code, found + effect, **sizes, originals=self.n_originals)]


def find_duplicates(texts: Sequence[str]) -> Duplicates:
    """The clusters of raw texts, in time linear in their length."""
    return merge_signatures([sign_texts(texts, rules_for_duplicates(texts))])


def rules_for_duplicates(texts: Sequence[str]) -> DuplicateRules:
    """From some or all of the raw texts. The language is no matter here."""
    sample = sample_texts(texts)
    reading = TextRules.with_boilerplate_of(sample, Tokenizer(["en"]))
    return DuplicateRules(reading, common_pairs([_original(text, reading) for text in sample]))


def sign_texts(texts: Sequence[str], rules: DuplicateRules) -> Signatures:
    """The signatures of a block of raw texts, which don't depend on the other rows."""
    blocks = [_sign([], rules)]
    with progress.task("Looking for copies", len(texts)) as advance:
        for batch in batches(texts):
            blocks.append(_sign(batch, rules))
            advance(len(batch))
    return _stacked(blocks)


def merge_signatures(blocks: Iterable[Signatures]) -> Duplicates:
    """The clusters of all the blocks' rows, in order. How they were cut makes no difference."""
    signed = _stacked(list(blocks))
    same = np.hstack(
        [
            _equal_rows(signed.exact, np.arange(len(signed.exact))),
            _equal_rows(signed.own_words, np.flatnonzero(signed.n_words >= _FEWEST_WORDS)),
        ]
    )
    cluster = _clusters(signed, same)
    first_rows = np.unique(cluster, return_index=True)[1]
    clusters = signed.exact[first_rows][cluster]
    mixed = np.unique(cluster[clusters != signed.exact])
    too_few = len(mixed) > 0 and len(first_rows) < min(_FEWEST_CLUSTERS, len(cluster) / 2)
    n_near_duplicates = int(np.isin(cluster, mixed).sum())
    return Duplicates(signed.exact if too_few else clusters, n_near_duplicates, len(mixed), too_few)


def _sign(texts: Sequence[str], rules: DuplicateRules) -> Signatures:
    runs = shingle([_original(text, rules.reading) for text in texts], rules.common_pairs)
    totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(runs.hashes)])
    own_words = np.diff(totals[runs.starts])
    n_words = runs.n_words.astype(np.int32)
    return Signatures(text_fingerprints(texts), own_words, n_words, _min_hashes(runs))


def _original(text: str, reading: TextRules) -> str:
    """The cleaned text or, if it passes another on with a short comment, that one."""
    masked = reading.mask(text)
    if found := _PASSED_ON.search(text, 0, _LONGEST_COMMENT):
        return reading.mend(masked[found.end() :]) or reading.mend(masked)
    return reading.mend(masked)


def _min_hashes(runs: Shingles) -> Array:
    """Each text's slots; zeros for one that is too short to be compared by them."""
    sizes, is_long = np.diff(runs.starts), runs.n_words >= _LENGTHS[0]
    slots = np.zeros((len(sizes), _SLOTS), dtype=np.uint8)
    if is_long.any():
        kept = np.flatnonzero(np.repeat(is_long, sizes) & runs.is_whole)
        starts = np.append(np.searchsorted(kept, runs.starts[:-1][is_long]), len(kept))
        hashes, starts = runs.hashes[kept], starts.astype(np.uint64)
        rows = RMinHash.digest_matrix_from_flat_token_hashes(hashes, starts, _SLOTS, 0).to_rows()
        digests = np.fromiter(chain.from_iterable(rows), np.uint32, len(rows) * _SLOTS)
        slots[is_long] = digests.astype(np.uint8).reshape(-1, _SLOTS)
    return slots


def _stacked(blocks: list[Signatures]) -> Signatures:
    columns = zip(*(vars(block).values() for block in blocks), strict=True)
    return Signatures(*map(np.concatenate, columns))


def _equal_rows(keys: Array, rows: Array) -> Array:
    """(2, links): each of `rows` whose key came before, and the first row with that key."""
    codes = pd.factorize(keys[rows])[0]
    is_first = np.diff(np.maximum.accumulate(codes), prepend=-1) > 0
    return np.stack([rows[~is_first], rows[is_first][codes[~is_first]]])


def _clusters(signed: Signatures, same: Array) -> Array:
    n_rows = len(signed.exact)
    links = np.hstack([np.zeros((2, 0), np.intp), *_near_links(signed, same[0])])
    shares = _shares(signed.slots, *links)
    cluster = _components(np.hstack([same, links]), n_rows)
    for bar in _HIGHER_BARS:
        weak = _is_chain(cluster, signed.slots)[cluster[links[0]]] & (shares < bar)
        if weak.any():
            links, shares = links[:, ~weak], shares[~weak]
            cluster = _components(np.hstack([same, links]), n_rows)
    return cluster


def _near_links(signed: Signatures, repeats: Array) -> Iterator[Array]:
    """Each row is compared with at most one other in each band, which keeps the work linear."""
    is_compared = signed.n_words >= _LENGTHS[0]
    is_compared[repeats] = False
    rows = np.flatnonzero(is_compared)
    needed = np.interp(signed.n_words, _LENGTHS, _SHARES_NEEDED)
    for start in range(0, _SLOTS - _BAND + 1, _BAND_STEP):
        band = signed.slots[:, start : start + _BAND] @ 256 ** np.arange(_BAND, dtype=np.int32)
        links = _equal_rows(band, rows)
        yield links[:, _shares(signed.slots, *links) >= needed[links].max(axis=0)]


def _shares(slots: Array, first: Array, second: Array) -> Array:
    shares: Array = np.count_nonzero(slots[first] == slots[second], axis=1) / _SLOTS
    return shares


def _components(links: Array, n_rows: int) -> Array:
    graph = sparse.coo_matrix((np.ones(links.shape[1], bool), tuple(links)), (n_rows, n_rows))
    cluster: Array = sparse.csgraph.connected_components(graph, directed=False)[1]
    return cluster


def _is_chain(cluster: Array, slots: Array) -> Array:
    """Per cluster: whether it is large, and members half its size apart in order are unlike."""
    sizes = np.bincount(cluster)
    rows = np.flatnonzero(sizes[cluster] >= _LONG_CHAIN)
    rows = rows[np.argsort(cluster[rows], kind="stable")]
    owners = cluster[rows]
    starts = np.searchsorted(owners, owners)
    opposite: Array = (np.arange(len(rows)) - starts + sizes[owners] // 2) % sizes[owners]
    partners = rows[starts + opposite]
    totals = np.bincount(owners, _shares(slots, rows, partners), len(sizes))
    is_chain: Array = (sizes >= _LONG_CHAIN) & (totals < _LEAST_MEAN_SHARE * sizes)
    return is_chain
