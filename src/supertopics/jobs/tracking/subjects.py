"""The new and rising subjects in a sample of a wave's texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import binomtest

from supertopics.core.arrays import Array
from supertopics.evaluation.drift import MUCH_OF_A_WAVE, wording_caution
from supertopics.models.text_model import TextModel
from supertopics.text import find_duplicates
from supertopics.text.cleaning.personal import mask_personal
from supertopics.text.screening.new_subjects import (
    Subject,
    WaveWords,
    find_subjects,
    rises_against,
    rises_beyond,
    unseen_share,
)
from supertopics.text.tokens.tokenizer import JOINER

_SUBJECTS_NAMED = 3
# A subject of so many fitted texts was learnt and tested, so its rise is no cause for doubt.
_WELL_KNOWN = 0.05


@dataclass(frozen=True)
class NewSubjects:
    """Each subject as metrics.json has it, the largest rise first, and what they mean for trust."""

    records: list[dict[str, Any]]
    cautions: list[str]
    found: Sequence[Subject] = ()
    # The texts that were searched, one of each cluster of copies, to which `found` refers.
    rows: Array | None = None


def new_subjects(model: TextModel, texts: Sequence[str], *, quotes: bool) -> NewSubjects:
    """Copies count once in the search, so that one text sent many times is no subject."""
    vectorizer, reference = model.vectorizer, model.record().reference
    rules = vectorizer.rules()
    clusters = find_duplicates(texts).clusters
    _, originals, n_copies = np.unique(clusters, return_index=True, return_counts=True)
    distinct = [mask_personal(texts[row]) for row in originals]
    wave, cautions = WaveWords.of(distinct, rules, vectorizer.stop_list()), []
    if reference is not None:
        rises = rises_against(wave, reference.spread)
        unseen = unseen_share(wave, reference.spread)
        cautions = wording_caution(unseen, reference.spread.unseen_share, len(distinct))
    elif vectorizer.learns_every_common_word():
        terms = vectorizer.vocabulary_
        rises = rises_beyond(wave, {*terms, *(w for term in terms for w in term.split(JOINER))})
    else:
        return NewSubjects([], [])
    subjects = find_subjects(distinct, wave, rises, rules)
    records = [_record(subject, n_copies, quotes) for subject in subjects]
    return NewSubjects(records, [*_caution(subjects), *cautions], subjects, originals)


def _record(subject: Subject, n_copies: Array, quotes: bool) -> dict[str, Any]:
    share = float(np.average(subject.holders, weights=n_copies))
    n_distinct = len(n_copies)
    low, high = binomtest(round(share * n_distinct), n_distinct).proportion_ci(method="wilson")
    return {
        "name": subject.name,
        "words": subject.words,
        "share": share,
        "low": low,
        "high": high,
        "share_before": subject.share_before,
        "is_new": subject.is_new,
        "example": subject.example if quotes else "",
    }


def _caution(subjects: Sequence[Subject]) -> list[str]:
    subjects = [subject for subject in subjects if not subject.share_before >= _WELL_KNOWN]
    if not subjects:
        return []
    share = np.any([subject.holders for subject in subjects], axis=0).mean()
    # Some texts would have held these words anyway.
    risen = sum(s.excess for s in subjects) / sum(s.holders.mean() for s in subjects)
    if share * risen < MUCH_OF_A_WAVE:
        return []
    names = ", ".join(f"“{subject.name}”" for subject in subjects[:_SUBJECTS_NAMED])
    return [
        f"{share:.0%} of the texts touch on subjects that were rare or absent in the fitted "
        f"corpus, such as {names}."
    ]
