"""A project's texts and mentions, laid out so that reading them costs next to nothing per row.

A set of rows is a bitset. A filter over 100,000 texts is then an `&` of 1,600 words.
"""

import re
import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import regex
from scipy import sparse

from supertopics.core.arrays import Array, Counts
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError
from supertopics.core.predictions import SENTIMENTS, AssignedPassages, columns_at
from supertopics.jobs import files
from supertopics.jobs.coding import Coding
from supertopics.jobs.exporting import original_table
from supertopics.jobs.log import Key
from supertopics.jobs.project import Project
from supertopics.tables import read_table
from supertopics.tables.cells import cell_text
from supertopics.text.naming.words import lemmatiser

# Scripts without spaces are indexed by character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_TERM = regex.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_PHRASE = regex.compile(rf'["“”]([^"“”]+)["“”]|([{_UNSPACED}]{{2,}})')
# A shorter start would match too much.
_LEAST_PREFIX = 3
_MOST_VALUES, _N_BANDS = 12, 5


def packed(masks: Array) -> Array:
    """From (..., rows) bool to (..., words) uint64."""
    bits = np.packbits(masks, axis=-1, bitorder="little")
    padding = [(0, 0)] * (bits.ndim - 1) + [(0, -bits.shape[-1] % 8)]
    return np.ascontiguousarray(np.pad(bits, padding)).view("<u8")


def unpacked(bits: Array, n_rows: int) -> Array:
    return np.unpackbits(bits.view(np.uint8), count=n_rows, bitorder="little").view(bool)


def bit_of(row: int) -> tuple[int, np.uint64]:
    """Its word's place, and the word with that row alone."""
    return row // 64, np.uint64(1 << row % 64)


def size_of(bits: Array) -> Array:
    return np.asarray(np.bitwise_count(bits).sum(axis=-1, dtype=np.int64))


@dataclass(frozen=True)
class Facet:
    """A column to filter by: (values, words) `bits` for each of its `values`."""

    title: str
    values: list[str]
    bits: Array

    @classmethod
    def of_codes(cls, title: str, values: list[str], codes: Array) -> Self:
        return cls(title, values, packed(codes == np.arange(len(values))[:, None]))

    def having(self, value: str) -> Array:
        """Or any of the others, for a value that `other_than` gave."""
        if value not in self.values:
            others = [n for n, own in enumerate(self.values) if other_than(own) != value]
            if len(others) == len(self.values):
                raise InputError(f"{self.title} has no value {value!r}.")
            return np.asarray(np.bitwise_or.reduce(self.bits[others]))
        return np.asarray(self.bits[self.values.index(value)])

    def of_row(self, row: int) -> list[str]:
        word, bit = bit_of(row)
        return [self.values[n] for n in np.flatnonzero(self.bits[:, word] & bit)]


def other_than(value: str) -> str:
    return f"(not {value})"


@lru_cache(2**16)
def _folded(term: str) -> str:
    """Without case, or the accents of Latin and Greek letters."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", term.casefold()))


@dataclass(frozen=True)
class WordIndex:
    """
    Attributes
    ----------
    postings : (words, rows) sparse, for the sorted `words`
    forms : for a word or a lemma, the words that share its lemma
    """

    words: list[str]
    postings: Counts
    forms: dict[str, list[str]]

    @classmethod
    def of(cls, texts: Sequence[str], languages: Sequence[str]) -> Self:
        terms = [{*_TERM.findall(text.lower())} for text in texts]
        codes, spellings = pd.factorize(np.array([t for own in terms for t in own], dtype=object))
        places, words = pd.factorize(np.array([*map(_folded, spellings)], dtype=object), sort=True)
        rows = np.repeat(np.arange(len(texts)), [*map(len, terms)])
        cells = np.ones(len(rows), bool), (places[codes], rows)
        lemma, families = lemmatiser(languages), defaultdict[str, list[str]](list)
        for spelling in spellings:
            families[_folded(lemma(spelling))].append(_folded(spelling))
        forms = {word: family for family in families.values() for word in family} | families
        return cls(words.tolist(), sparse.csr_matrix(cells, (len(words), len(texts))), forms)

    def search(self, query: str, texts: Sequence[str]) -> tuple[Array, set[str]]:
        """The rows with every word in some form, and any "phrase" as it is. Also those forms."""
        found, matched = np.full(len(texts), bool(_TERM.search(query))), set[str]()
        for term in map(_folded, _TERM.findall(query)):
            places = [bisect_left(self.words, word) for word in self.forms.get(term, ())]
            end = term + ("\U0010ffff" if len(term) >= _LEAST_PREFIX else "\0")
            places += range(bisect_left(self.words, term), bisect_left(self.words, end))
            has = np.zeros(len(texts), bool)
            has[self.postings[sorted(set(places))].indices] = True
            found &= has
            matched |= {self.words[place] for place in places}
        for phrase in (_folded("".join(parts)) for parts in _PHRASE.findall(query)):
            rows = np.flatnonzero(found)
            found[rows] = [phrase in _folded.__wrapped__(texts[row]) for row in rows.tolist()]
        return packed(found), matched


def hits(text: str, words: set[str]) -> list[tuple[int, int]]:
    """Where the text has those of a `WordIndex`."""
    return [t.span() for t in _TERM.finditer(text) if _folded(t[0]) in words] if words else []


@dataclass(frozen=True)
class TextIndex:
    """What no edit changes.

    Attributes
    ----------
    fit : tells this fit's rows from another's
    order : the answers in their fixed random order, and then the other rows
    facets : by their names in an address
    outcomes, predicted : each row's, as it is written; the second only if it was held out
    choices : the outcomes that a text can have; none for any number
    suspects : the outcome that a text reads like, by row, the likeliest to be wrong first
    columns : the user's own table, if its file is at hand
    """

    fit: str
    corpus: Corpus
    digests: Array
    copies: Array
    order: Array
    words: WordIndex
    facets: dict[str, Facet]
    outcomes: list[str]
    predicted: list[str]
    choices: list[str]
    suspects: dict[int, str]
    columns: pa.Table | None

    @classmethod
    def of(cls, project: Project, fit: str) -> Self:
        coding, model, texts = project.coding, project.model, project.texts().given_texts
        assert coding and coding.corpus and coding.digests is not None and model and project.origin
        own, positions = coding.corpus, coding.corpus.positions
        corpus = Corpus(texts, ids=own.ids, positions=positions, column_ends=own.column_ends)
        corpus.text_columns.extend(own.text_columns)
        facets = {
            f"group{n}": Facet.of_codes(cut.by, cut.names, cut.codes)
            for n, cut in enumerate(coding.rows.segmentations)
            if cut.names
        }
        outcomes, predicted, by_outcome = _outcomes(project, spelt := project.spellings())
        is_few = by_outcome and len(spelt) <= _MOST_VALUES
        columns = None
        with suppress(InputError):
            table = original_table(project, project.at_hand.data).iloc[positions]
            cells = [pa.array([_encodable(c) for c in own]) for _, own in table.items()]
            columns = pa.table(cells, [*map(_encodable, table.columns)])
        return cls(
            fit,
            corpus,
            coding.digests,
            np.array([key.copy for key in coding.keys]),
            np.append(coding.order, np.flatnonzero(~coding.rows.answered)),
            WordIndex.of(texts, model.vectorizer.rules().tokenizer.languages),
            facets | by_outcome,
            outcomes,
            predicted,
            by_outcome["outcome"].values if is_few else [],
            _suspects(project, positions, spelt),
            columns,
        )

    def key(self, row: int) -> Key:
        id = "" if self.corpus.ids is None else self.corpus.ids[row]
        return Key(id, int(self.digests[row]), int(self.copies[row]))

    def row_of(self, key: Key) -> int | None:
        rows = np.flatnonzero(self.digests == key.digest).tolist()
        return next((row for row in rows if self.key(row) == key), None)

    def numbered(self, number: int) -> int:
        """The row with this number in the user's file."""
        positions = self.corpus.positions
        row = int(np.searchsorted(positions, min(number - 1, positions[-1])))
        if positions[row] != number - 1:
            raise InputError(f"There is no row {number}.")
        return row


def _encodable(value: object) -> str:
    return cell_text(value).encode(errors="replace").decode()


def _outcomes(
    project: Project, spelt: dict[float, str]
) -> tuple[list[str], list[str], dict[str, Facet]]:
    assert project.coding is not None
    outcomes, title = project.coding.rows.outcomes, project.findings.page.target
    values, n_rows, written = outcomes.values, len(outcomes.labelled), project.written_outcomes()
    if not outcomes.labelled.any():
        return [""] * n_rows, [""] * n_rows, {}
    if spelt:
        numbers, points, groups = values[:, 0], np.array([*spelt]), [*spelt.values()]
        if len(points) > _MOST_VALUES:
            cuts = np.linspace(0, 1, _N_BANDS, endpoint=False)
            starts = np.unique(np.quantile(numbers[outcomes.labelled], cuts, method="lower"))
            ends = [*points[np.searchsorted(points, starts[1:]) - 1], points[-1]]
            bands = zip(starts, ends, strict=True)
            points, groups = starts, [" to ".join({spelt[x]: 0 for x in band}) for band in bands]
        codes = np.where(outcomes.labelled, np.searchsorted(points, numbers, "right") - 1, -1)
        return written, [""] * n_rows, {"outcome": Facet.of_codes(title, groups, codes)}
    labels = [str(label) for label in outcomes.labels]
    predicted, held_out = _predictions(project, labels)
    facets = {
        "outcome": Facet(title, labels, packed(values.T)),
        "mistaken": Facet("Mistaken", labels, packed(((values != predicted) & held_out).T)),
    }
    said = ["|".join(compress(labels, own)) for own in predicted & held_out]
    return written, said, facets


def _predictions(project: Project, labels: list[str]) -> tuple[Array, Array]:
    """(rows, labels) and (rows, 1). None is held out if the user has reshaped documents.csv."""
    assert project.documents and project.coding and project.coding.corpus
    positions, places = project.coding.corpus.positions, {x: n for n, x in enumerate(labels)}
    predicted, held_out = (np.zeros((len(positions), n), bool) for n in (len(labels), 1))
    with suppress(ValueError, LookupError, OSError):
        for table in project.documents.batches():
            table = table[(table["split"] == "holdout") & table["row"].isin(positions + 1)]
            rows = np.searchsorted(positions + 1, table["row"])
            held_out[rows] = True
            for row, said in zip(rows, table["prediction"], strict=True):
                parts = [said] if said in places else said.split("|")
                predicted[row, [places[part] for part in parts if part in places]] = True
    return predicted, held_out


def _suspects(project: Project, positions: Array, spelt: dict[float, str]) -> dict[int, str]:
    """A number is given as the nearest that the outcome takes."""
    assert project.origin is not None
    with suppress(InputError, ValueError):
        table = read_table(project.origin.folder / files.SUSPECTS)
        rows = pd.Index(positions + 1).get_indexer([*map(int, table.column("row").spellings())])
        labels = table.column("suggested").spellings()
        if spelt:
            nearest = pd.Index([*spelt]).get_indexer([*map(float, labels)], method="nearest")
            labels = np.array([*spelt.values()])[nearest].tolist()
        return {row: label for row, label in zip(rows.tolist(), labels, strict=True) if row >= 0}
    return {}


class Mention(NamedTuple):
    """`sentiment` is a place in `SENTIMENTS`. One that has no passage yet spans 0 to 0."""

    topic: int
    sentiment: int
    start: int
    end: int


@dataclass(frozen=True)
class Mentions:
    """Sorted (mentions,) `rows`, and (mentions, 4) `cells` as in `Mention`."""

    rows: Array
    cells: Array

    @classmethod
    def of(cls, coding: Coding, only: Array | None = None) -> Self:
        """The rows' own mentions decide, where an earlier release found other passages."""
        passages = coding.passages or AssignedPassages.none()
        place, topic, _ = passages.entries()
        tone = np.zeros_like(place) if passages.sentiment is None else passages.sentiment[place]
        parts = passages.row[place], topic, tone, passages.start[place], passages.end[place]
        table = np.column_stack(parts)[coding.mentions[parts[:2]] != 0]
        lacking = np.argwhere((coding.mentions != 0) > passages.mentions(*coding.mentions.shape))
        table = np.vstack([table, np.pad(lacking, [(0, 0), (0, 3)])])
        table = table if only is None else table[np.isin(table[:, 0], only)]
        table = table[np.argsort(table[:, 0], kind="stable")]
        return cls(table[:, 0].copy(), table[:, 1:].astype(np.int32))

    def __getitem__(self, row: int) -> list[Mention]:
        start, end = self.rows.searchsorted([row, row + 1])
        return [Mention(*cells) for cells in self.cells[start:end].tolist()]

    def places(self, corpus: Corpus) -> Iterator[tuple[Array, Array, Array, Array]]:
        """Indices into `bits`, and the rows: for any question, and then for each one's own."""
        topic, tone, start, end = self.cells.T
        yield np.zeros_like(topic), topic, tone, self.rows
        if corpus.column_ends is not None:
            question = 1 + columns_at(corpus.column_ends, self.rows, start)
            yield question * (end > 0), topic, tone, self.rows

    def bits(self, corpus: Corpus, n_topics: int) -> Array:
        """(1 + questions, topics, sentiments, words)"""
        n_questions = 0 if corpus.column_ends is None else len(corpus.text_columns)
        shape = 1 + n_questions, n_topics, len(SENTIMENTS), -(-len(corpus) // 64)
        self.set_in(bits := np.zeros(shape, "<u8"), corpus)
        return bits

    def set_in(self, bits: Array, corpus: Corpus) -> None:
        for *place, rows in self.places(corpus):
            np.bitwise_or.at(bits, (*place, rows // 64), np.uint64(1) << (rows % 64).astype("u8"))
