"""Which texts are near-duplicates: repeats, forwards, retweets, and filled-in templates.

Texts are compared by the Jaccard similarity of their shingles, as estimated by MinHash, and only
those that meet in a band of their signatures are compared at all (Broder 1997; locality-sensitive
hashing). Signing is per block of rows, so it can run anywhere.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
import regex
from rensa import RMinHash
from scipy import sparse

from supertopics.core import progress
from supertopics.core.arrays import Array, runs
from supertopics.core.notes import Note, notice
from supertopics.text.cleaning.characters import normalize
from supertopics.text.cleaning.rules import TextRules, sample_texts
from supertopics.text.inputs import as_texts
from supertopics.text.screening.shingles import Shingles, common_pairs, shingle
from supertopics.text.tokens.hashing import hash_bytes
from supertopics.text.tokens.streams import batches
from supertopics.text.tokens.tokenizer import Tokenizer

_ASCII_SEPARATORS = bytes(code for code in range(128) if not chr(code).isalnum())
# Not \p{C}: it holds the unassigned code points, which differ between Unicode versions.
_OTHER_SEPARATORS = regex.compile(r"(?V1)[[\p{P}\p{Z}\p{Cc}\p{Cf}\p{Cs}]--\p{ASCII}]+")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")

# A byte from each of 64 hashes estimates the similarity to within about 0.06.
_SLOTS = 64
# Overlapping bands of three slots find about 8 in 10 of the pairs at 0.4, and nearly all at 0.55.
_BAND, _BAND_STEP = 3, 2
# Under 4 words a text is a duplicate only letter for letter. Under 12 it is if only ids, handles
# and boilerplate differ. From there the threshold falls with length: "what is the routing number
# for my Chase account" resembles the same question about another bank, and isn't its duplicate.
_FEWEST_WORDS = 4
# A similarity of 0.4 is what remains when about one word in five is changed.
_LENGTHS, _THRESHOLDS = (12, 20), (0.65, 0.4)
# What is passed on under a comment of up to so many characters is known by itself.
_LONGEST_COMMENT = 120
_PASSED_ON = re.compile(r"RT @|[Ff]orwarded [Mm]essage")
# A cluster this large may be a chain of texts that each resemble only the next. If its members
# aren't alike on average, it is searched again with these higher thresholds.
_LONG_CHAIN, _LEAST_MEAN_SIMILARITY = 10, 0.3
_HIGHER_THRESHOLDS = (0.6, 0.8, 1.0)
# With fewer clusters there is nothing to split, as where all texts fill in three templates.
_FEWEST_CLUSTERS = 20
_LINKS_AT_ONCE = 50_000


@dataclass(frozen=True)
class DuplicateRules:
    """What many texts of a corpus share, and so makes no two of them near-duplicates."""

    reading: TextRules
    common_pairs: Array


@dataclass(frozen=True)
class Signatures:
    """All that finding duplicates needs to know about some rows: 84 bytes each."""

    exact: Array  # `text_fingerprints`
    own_words: Array  # a hash of the words that are the writer's
    n_words: Array
    slots: Array  # (rows, _SLOTS) uint8


@dataclass(frozen=True)
class Duplicates:
    """The rows' clusters.

    Attributes
    ----------
    clusters : (rows,) uint64, equal for duplicates: the fingerprint of the cluster's first row
    n_near_duplicates : rows that have a duplicate which isn't the same letter for letter
    n_originals : the clusters that those rows make
    too_few : near-duplicates were left apart, because nearly every row is one
    """

    clusters: Array
    n_near_duplicates: int
    n_originals: int
    too_few: bool = False

    def notes(self) -> list[Note]:
        """What was found, for the user; nothing if there are no near-duplicates."""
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
    similarity = _similarity(signed.slots, *links)
    cluster = _components(np.hstack([same, links]), n_rows)
    for threshold in _HIGHER_THRESHOLDS:
        weak = _is_chain(cluster, signed.slots)[cluster[links[0]]] & (similarity < threshold)
        if weak.any():
            links, similarity = links[:, ~weak], similarity[~weak]
            cluster = _components(np.hstack([same, links]), n_rows)
    return cluster


def _near_links(signed: Signatures, repeats: Array) -> Iterator[Array]:
    """Each row is compared with at most one other in each band, which keeps the work linear."""
    is_compared = signed.n_words >= _LENGTHS[0]
    is_compared[repeats] = False
    rows = np.flatnonzero(is_compared)
    needed = np.interp(signed.n_words, _LENGTHS, _THRESHOLDS)
    for start in range(0, _SLOTS - _BAND + 1, _BAND_STEP):
        band = signed.slots[:, start : start + _BAND] @ 256 ** np.arange(_BAND, dtype=np.int32)
        links = _equal_rows(band, rows)
        yield links[:, _similarity(signed.slots, *links) >= needed[links].max(axis=0)]


def _similarity(slots: Array, first: Array, second: Array) -> Array:
    pairs = (slots[first[own]] == slots[second[own]] for own in runs(len(first), _LINKS_AT_ONCE))
    return np.concatenate([np.count_nonzero(same, axis=1) / _SLOTS for same in pairs])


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
    totals = np.bincount(owners, _similarity(slots, rows, partners), len(sizes))
    is_chain: Array = (sizes >= _LONG_CHAIN) & (totals < _LEAST_MEAN_SIMILARITY * sizes)
    return is_chain


def _sign(texts: Sequence[str], rules: DuplicateRules) -> Signatures:
    shingles = shingle([_original(text, rules.reading) for text in texts], rules.common_pairs)
    totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(shingles.hashes)])
    own_words = np.diff(totals[shingles.starts])
    n_words = shingles.n_words.astype(np.int32)
    return Signatures(text_fingerprints(texts), own_words, n_words, _min_hashes(shingles))


def _original(text: str, reading: TextRules) -> str:
    """The cleaned text or, if it passes another on with a short comment, that one."""
    masked = reading.mask(text)
    if found := _PASSED_ON.search(text, 0, _LONGEST_COMMENT):
        return reading.mend(masked[found.end() :]) or reading.mend(masked)
    return reading.mend(masked)


def text_fingerprints(texts: Any) -> Array:
    """A uint64 per text, blind to case, normal form, punctuation and white space.

    It is the same in every process and on every machine.
    """
    return hash_bytes(map(_letters, as_texts(texts)))


def _letters(text: str) -> bytes:
    if not text.isascii():
        text = normalize("NFKC", normalize("NFKC", text.replace("´", "'")).casefold())
        # Finding the shingles first is three times as fast on a text that is mostly ASCII.
        text = _NOT_ASCII.sub(lambda run: _OTHER_SEPARATORS.sub("", run[0]), text)
        # Turkish has four letters i, which case folding doesn't pair up.
        text = text.replace("i\u0307", "i").replace("ı", "i")
    return text.encode().lower().translate(None, _ASCII_SEPARATORS)


def _min_hashes(shingles: Shingles) -> Array:
    """Each text's slots; zeros for one that is too short to be compared by them."""
    sizes, is_long = np.diff(shingles.starts), shingles.n_words >= _LENGTHS[0]
    slots = np.zeros((len(sizes), _SLOTS), dtype=np.uint8)
    if is_long.any():
        kept = np.flatnonzero(np.repeat(is_long, sizes) & shingles.is_whole)
        starts = np.append(np.searchsorted(kept, shingles.starts[:-1][is_long]), len(kept))
        hashes, starts = shingles.hashes[kept], starts.astype(np.uint64)
        rows = RMinHash.digest_matrix_from_flat_token_hashes(hashes, starts, _SLOTS, 0).to_rows()
        digests = np.fromiter(chain.from_iterable(rows), np.uint32, len(rows) * _SLOTS)
        slots[is_long] = digests.astype(np.uint8).reshape(-1, _SLOTS)
    return slots
