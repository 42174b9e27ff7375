"""What would make a score mean less than it seems to: placeholders, copies and giveaways."""

from dataclasses import replace

import numpy as np

from supertopics.core.arrays import Array, in_memory
from supertopics.core.corpus import Corpus
from supertopics.core.errors import InputError, warn
from supertopics.core.options import spell
from supertopics.core.splits import row_identities
from supertopics.core.terminal import counted, listed
from supertopics.models.base import NO_LABELS
from supertopics.text import find_leakage, placeholder_rows
from supertopics.text.cleaning.personal import mask_personal
from supertopics.text.cleaning.rules import TextRules
from supertopics.text.screening.duplicates import (
    DuplicateRules,
    Signatures,
    merge_signatures,
    rules_for_duplicates,
    sign_texts,
)

# Enough to see a footer that so many texts share that it would make them look like copies.
_ROWS_FOR_FOOTERS = 3_000
# Beyond this share, near-copies change what the scores rest on.
_MANY_COPIES = 0.2


def screen_texts(corpus: Corpus, *, keep_boilerplate: bool) -> Corpus:
    """The corpus with personal details masked, its `copies`, and no text for placeholders."""
    if corpus.texts is None:
        return _usable(replace(corpus, copies=row_identities(corpus.counts)))
    if not corpus.stored:
        corpus = replace(corpus, texts=[mask_personal(text) for text in corpus.texts])
    spread = np.arange(0, len(corpus), -(-len(corpus) // _ROWS_FOR_FOOTERS))
    rules = rules_for_duplicates(in_memory(corpus.take(spread).texts))
    blocks = (
        corpus.texts.map_blocks(_screen_block, rules, "Looking for copies")
        if corpus.stored
        else [_screen_block(corpus.texts, rules)]
    )
    signatures, placeholders = zip(*blocks, strict=True)
    copies, empty = merge_signatures(signatures), np.concatenate(placeholders) & corpus.has_text
    notes = copies.notes()
    if copies.n_near_copies > _MANY_COPIES * len(corpus):
        warn(notes.pop())
    if empty.any() and not keep_boilerplate:
        corpus = replace(corpus, has_text=corpus.has_text & ~empty)
        notes.append(
            f"Took {counted(int(empty.sum()), 'row')} with only a placeholder, such as row "
            f"{empty.argmax() + 1:,}, as having no text. {spell('keep_boilerplate', True)} keeps "
            "them."
        )
    return _usable(replace(corpus, copies=copies.clusters, notes=corpus.notes + notes))


def warn_of_leakage(corpus: Corpus, trains: Array, rules: TextRules, *, quotes: bool) -> None:
    """If a word or a template in the training texts spells out their target."""
    if corpus.texts is not None and corpus.target is not None:
        rows = np.flatnonzero(trains & corpus.labelled)
        texts, values = [corpus.texts[row] for row in rows], corpus.target.values[rows].tolist()
        for warning in find_leakage(texts, values, rules, quotes=quotes):
            warn(warning)


def _screen_block(texts: list[str], rules: DuplicateRules) -> tuple[Signatures, Array]:
    return sign_texts(texts, rules), placeholder_rows(texts)


def _usable(corpus: Corpus) -> Corpus:
    if not corpus.has_text.any():
        where = f" in {listed(corpus.text_columns)}" if corpus.text_columns else ""
        raise InputError(f"There is no usable text: every row of {corpus.source} is blank{where}.")
    if corpus.target is None:
        return corpus
    if not corpus.labelled.any():
        raise InputError(f"No row has both a text and a target. {NO_LABELS}")
    return replace(corpus, target=corpus.target.among(corpus.has_text))
