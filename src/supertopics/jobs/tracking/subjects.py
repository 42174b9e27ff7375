"""The new and rising subjects of a wave, and the old themes that they swell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import binomtest

from supertopics.core.arrays import Array
from supertopics.core.notes import Note, caution
from supertopics.evaluation.drift import MUCH_OF_A_WAVE, wording_caution
from supertopics.evaluation.stats.regression import FINDING_LEVEL
from supertopics.evaluation.themes.drivers import group_columns, listed_themes
from supertopics.evaluation.themes.gaps import UNEXPLAINED, Gaps, Wave
from supertopics.jobs.text_model import TextModel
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
    cautions: list[Note]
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


def _caution(subjects: Sequence[Subject]) -> list[Note]:
    subjects = [subject for subject in subjects if not subject.share_before >= _WELL_KNOWN]
    if not subjects:
        return []
    share = np.any([subject.holders for subject in subjects], axis=0).mean()
    # Some texts would have held these words anyway.
    risen = sum(s.excess for s in subjects) / sum(s.holders.mean() for s in subjects)
    if share * risen < MUCH_OF_A_WAVE:
        return []
    names = ", ".join(f"“{subject.name}”" for subject in subjects[:_SUBJECTS_NAMED])
    wording = (
        "{share:.0%} of the texts touch on subjects that were rare or absent in the fitted "
        "corpus, such as {names}."
    )
    return [caution("new_subjects", wording, share=float(share), names=names)]


# A model knows only its own themes, so it may give a text on a new subject to the nearest of
# them, which then seems to rise.

# A subject that was far rarer than a theme is not that theme, even if the fit had a little of it.
_FAR_RARER = 0.2
# A rise is the theme's own if the texts without such a subject show this part of it.
_OWN_PART = 0.5


def without_spillover(
    gaps: Gaps, earlier: Wave, mentions: Array, subjects: Sequence[Subject]
) -> tuple[Gaps, list[Note]]:
    """The gaps with no p-value for such themes, which then lead nothing, and a sentence on each.

    `mentions` is (texts, `earlier.groups`) for the texts that `subjects` were found in.
    """
    table, sentences = gaps.table.copy(), []
    for group, before, mentioned in zip(
        earlier.groups, earlier.totals.mentions.mean, mentions.T, strict=True
    ):
        rows = table["topics"] == group_columns([group])["topics"][0]
        rise = mentioned.mean() - before
        foreign = [s for s in subjects if s.is_new or s.share_before < _FAR_RARER * before]
        if not (foreign and rise > 0 and (table["p_adjusted"][rows] < FINDING_LEVEL).any()):
            continue
        others = mentioned[~np.any([subject.holders for subject in foreign], axis=0)]
        if len(others) and others.mean() - before >= _OWN_PART * rise:
            continue
        table.loc[rows, "p_adjusted"] = np.nan
        subject = max(foreign, key=lambda subject: (subject.holders & mentioned).sum())
        wording = (
            "The rise of {theme} from {before:.0%} to {now:.0%} of texts may be new subjects such "
            "as “{subject}”, counted under their nearest theme."
            + " In the other texts it is {elsewhere:.0%}." * bool(len(others))
            + " So neither that rise nor its part in the outcome is given as a finding."
        )
        shares = {
            "before": before,
            "now": mentioned.mean(),
            "elsewhere": others.sum() / max(len(others), 1),
        }
        theme = listed_themes([group])
        sentences.append(caution("spillover", wording, theme=theme, subject=subject.name, **shares))
    if not sentences:
        return gaps, []
    labels = table["label"].factorize(use_na_sentinel=False)[0]
    unclear = ~(table["p_adjusted"] < FINDING_LEVEL)
    order = np.lexsort([unclear, table["theme"] == UNEXPLAINED, labels])
    return replace(gaps, table=table.iloc[order].reset_index(drop=True)), sentences
