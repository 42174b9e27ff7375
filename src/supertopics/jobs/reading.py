"""From whatever the user gave as data to a screened corpus."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from supertopics.core.arrays import Array, Counts, in_memory
from supertopics.core.corpus import Corpus, StoredTexts
from supertopics.core.errors import InputError, warn
from supertopics.core.notes import notice
from supertopics.core.options import spell
from supertopics.core.splits import row_identities
from supertopics.core.terminal import listed
from supertopics.jobs.settings import Settings
from supertopics.models.base import NO_LABELS
from supertopics.tables import as_pandas, corpus_from_values, read_corpus
from supertopics.text import find_leakage, placeholder_rows
from supertopics.text.cleaning.markup import mask_formatting, mask_spans
from supertopics.text.cleaning.personal import mask_personal
from supertopics.text.cleaning.quoting import quoted_mail
from supertopics.text.cleaning.rules import TextRules
from supertopics.text.screening.duplicates import (
    DuplicateRules,
    Signatures,
    merge_signatures,
    rules_for_duplicates,
    sign_texts,
)

# The options that name one column.
_SINGLE = ("id", "group", "time", "weight")


def read_data(data: Any, settings: Settings) -> Corpus:
    """From a path, a table, texts, or counts with a vocabulary."""
    data = as_pandas(data)
    if (counts := _ready_counts(data, settings)) is not None:
        corpus = _from_values([""] * counts.shape[0], settings)
        has_text = counts.getnnz(axis=1) > 0
        return replace(corpus, texts=None, counts=counts, has_text=has_text, source="the counts")
    return _from_table(data, settings) if _is_table(data) else _from_values(data, settings)


def _from_values(texts: Any, settings: Settings) -> Corpus:
    values = {name: getattr(settings, name) for name in ("target", *_SINGLE)}
    named = values | {name: getattr(settings, name) for name in ("control", "segment", "parent")}
    for option, value in named.items():
        if isinstance(value, str | int):
            raise InputError(
                f"{option}={value!r} names a column, but the data is not a table. "
                "Give one value per text instead."
            )
    return corpus_from_values(
        texts,
        **values,
        controls=settings.control,
        segments=settings.segment,
        parents=settings.parent,
        task=settings.task,
        options=settings.reading,
    )


def _from_table(data: Any, settings: Settings) -> Corpus:
    corpus = read_columns(data, column_keys(settings), settings)
    name = data.attrs.get("source") if isinstance(data, pd.DataFrame) else None
    return replace(corpus, source=name) if isinstance(name, str) else corpus


def _is_table(data: Any) -> bool:
    if isinstance(data, str | os.PathLike | pd.DataFrame):
        return True
    if not hasattr(data, "__len__") or isinstance(data, dict | bytes) or hasattr(data, "columns"):
        raise InputError(
            "The data must be a path, a data frame, a list of texts, or counts; "
            f"got a {type(data).__name__}."
        )
    return isinstance(data, list | tuple) and any(isinstance(row, dict) for row in data[:1])


def _ready_counts(data: Any, settings: Settings) -> Counts | None:
    dense = isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "biuf"
    if not (dense or sparse.issparse(data)):
        return None
    vocabulary = settings.counting.vocabulary
    if vocabulary is None or len(vocabulary) != data.shape[1]:
        raise InputError(
            f"Ready counts need a vocabulary with one word for each of their {data.shape[1]} "
            f"columns; got {'none' if vocabulary is None else len(vocabulary)}."
        )
    counts = sparse.csr_matrix(data, dtype=np.float64, copy=True)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    if not (np.isfinite(counts.data) & (counts.data > 0)).all():
        raise InputError("Ready counts must be finite and not negative.")
    return counts


def column_keys(settings: Settings) -> dict[str, list[str | int]]:
    """The columns of a table that each option names."""
    keys, repeatable = {}, ("text", "target", "control", "segment", "parent")
    for option in (*repeatable, *_SINGLE):
        value = getattr(settings, option)
        several = option in repeatable and isinstance(value, list | tuple | pd.Index)
        keys[option] = [] if value is None else list(value) if several else [value]
        if not all(isinstance(key, str | int) for key in keys[option]):
            raise InputError(
                f"With a table, {option} must name a column; got a {type(value).__name__}. "
                "To give values instead, pass the texts themselves as the data."
            )
    return keys


def read_columns(table: Any, keys: Mapping[str, Sequence[str | int]], settings: Settings) -> Corpus:
    """`table` is a path or a data frame, and `keys` is as `column_keys` gives it."""
    id, group, time, weight = (next(iter(keys[option]), None) for option in _SINGLE)
    return read_corpus(
        table,
        text=keys["text"],
        target=keys["target"],
        task=settings.task,
        id=id,
        group=group,
        time=time,
        weight=weight,
        controls=keys["control"],
        segments=keys["segment"],
        parents=keys["parent"],
        options=settings.reading,
        default_target=True,
    )


def with_better(corpus: Corpus, end: str | None) -> Corpus:
    """With the good end of the target, if the user gave it."""
    if end is None:
        return corpus
    if corpus.target is None:
        raise InputError(
            f"{spell('better')} says which end of a target is good, but there is none. "
            f"Give {spell('target')}."
        )
    return replace(corpus, target=corpus.target.with_better(end))


# What would make a score mean less than it seems to: placeholders, duplicates and leakage.

# Enough to see a footer that so many texts share that it would make them look like copies.
_ROWS_FOR_FOOTERS = 3_000
# Beyond this share, near-copies change what the scores rest on.
_MANY_COPIES = 0.2


def screen_texts(corpus: Corpus, *, keep_boilerplate: bool) -> Corpus:
    """The corpus with personal details masked, its `copies`, and no text for placeholders."""
    if corpus.texts is None:
        return _usable(replace(corpus, copies=row_identities(corpus.counts)))
    if not corpus.stored:
        corpus = corpus if keep_boilerplate else end_quoted_mail(corpus)
        corpus = replace(corpus, texts=[mask_personal(text) for text in corpus.given_texts])
    spread = np.arange(0, len(corpus), -(-len(corpus) // _ROWS_FOR_FOOTERS))
    rules = rules_for_duplicates(in_memory(corpus.take(spread).texts))
    blocks = (
        corpus.texts.map_blocks(_screen_block, rules, "Looking for copies")
        if isinstance(corpus.texts, StoredTexts)
        else [_screen_block(corpus.given_texts, rules)]
    )
    signatures, placeholders = zip(*blocks, strict=True)
    copies, empty = merge_signatures(signatures), np.concatenate(placeholders) & corpus.has_text
    notes = copies.notes()
    if copies.n_near_duplicates > _MANY_COPIES * len(corpus):
        warn(notes.pop())
    if empty.any() and not keep_boilerplate:
        corpus = replace(corpus, has_text=corpus.has_text & ~empty)
        wording = (
            "Took {n:counted row} with only a placeholder, such as row {row:,}, as having no "
            "text. {option} keeps them."
        )
        n, row, option = int(empty.sum()), int(empty.argmax()) + 1, spell("keep_boilerplate", True)
        notes.append(notice("placeholders", wording, n=n, row=row, option=option))
    return _usable(replace(corpus, copies=copies.clusters, notes=corpus.notes + notes))


def end_quoted_mail(corpus: Corpus) -> Corpus:
    """With white space over quoted mail that another column follows.

    The text rules see only the joined text, and would take all the rest of it for the quotation.
    """
    if corpus.column_ends is None:
        return corpus

    def spans(text: str, ends: list[int]) -> Iterator[tuple[int, int]]:
        for start, end in pairwise([0, *ends]):
            cell = mask_formatting(text[start:end]) if end < len(text) else ""
            for first, last in quoted_mail(cell):
                if not cell[last:].strip():
                    yield start + first, start + last

    rows = zip(corpus.given_texts, corpus.column_ends.tolist(), strict=True)
    return replace(corpus, texts=[mask_spans(text, spans(text, ends)) for text, ends in rows])


def warn_of_leakage(corpus: Corpus, trains: Array, rules: TextRules) -> None:
    """If a word or a template in the training texts spells out their target."""
    if corpus.texts is not None and corpus.target is not None:
        rows = np.flatnonzero(trains & corpus.labelled)
        texts, values = corpus.take(rows).given_texts, corpus.target.values[rows].tolist()
        for warning in find_leakage(texts, values, rules):
            warn(warning)


def _screen_block(texts: Sequence[str], rules: DuplicateRules) -> tuple[Signatures, Array]:
    return sign_texts(texts, rules), placeholder_rows(texts)


def _usable(corpus: Corpus) -> Corpus:
    if not corpus.has_text.any():
        where = f" in {listed(corpus.text_columns)}" if corpus.text_columns else ""
        raise InputError(f"There is no usable text: every row of {corpus.source} is blank{where}.")
    if corpus.target is not None and not corpus.labelled.any():
        raise InputError(f"No row has both a text and a target. {NO_LABELS}")
    used = corpus.has_text if corpus.target is None else corpus.labelled
    if corpus.weights is not None and not corpus.weights[used].any():
        raise InputError(
            f"The weight {corpus.weight_column!r} is 0 in every row that could be fitted. Choose "
            f"another {spell('weight')} column."
        )
    if corpus.target is None:
        return corpus
    return replace(corpus, target=corpus.target.among(corpus.has_text))
