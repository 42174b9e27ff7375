"""Themes that seem to rise only because a new subject is counted under them.

A model knows only its own themes, so it may give a text on a new subject to the nearest of them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from supertopics.core.arrays import Array
from supertopics.evaluation.stats.regression import FINDING_LEVEL
from supertopics.evaluation.themes.gaps import UNEXPLAINED, Gaps, Wave
from supertopics.text.screening.new_subjects import Subject

# A subject that was far rarer than a theme is not that theme, even if the fit had a little of it.
_FAR_RARER = 0.2
# A rise is the theme's own if the texts without such a subject show this part of it.
_OWN_PART = 0.5


def without_spillover(
    gaps: Gaps, earlier: Wave, mentions: Array, subjects: Sequence[Subject]
) -> tuple[Gaps, list[str]]:
    """The gaps with no p-value for such themes, which then lead nothing, and a sentence on each.

    `mentions` is (texts, `earlier.groups`) for the texts that `subjects` were found in.
    """
    table, sentences = gaps.table.copy(), []
    for group, before, mentioned in zip(
        earlier.groups, earlier.totals.mentions.mean, mentions.T, strict=True
    ):
        rows = (table["theme"] == group.theme) & (table["side"] == group.side)
        rise = mentioned.mean() - before
        foreign = [s for s in subjects if s.is_new or s.share_before < _FAR_RARER * before]
        if not (foreign and rise > 0 and (table["p_adjusted"][rows] < FINDING_LEVEL).any()):
            continue
        others = mentioned[~np.any([subject.holders for subject in foreign], axis=0)]
        if len(others) and others.mean() - before >= _OWN_PART * rise:
            continue
        table.loc[rows, "p_adjusted"] = np.nan
        subject = max(foreign, key=lambda subject: (subject.holders & mentioned).sum())
        elsewhere = f" In the other texts it is {others.mean():.0%}." if len(others) else ""
        sentences.append(
            f"The rise of “{group.theme}”{f' ({group.side})' if group.side else ''} from "
            f"{before:.0%} to {mentioned.mean():.0%} of texts may be new subjects such as "
            f"“{subject.name}”, counted under their nearest theme.{elsewhere} So neither that "
            "rise nor its part in the outcome is given as a finding."
        )
    if not sentences:
        return gaps, []
    labels = table["label"].factorize(use_na_sentinel=False)[0]
    unclear = ~(table["p_adjusted"] < FINDING_LEVEL)
    order = np.lexsort([unclear, table["theme"] == UNEXPLAINED, labels])
    return replace(gaps, table=table.iloc[order].reset_index(drop=True)), sentences
