"""The subjects that a wave proposes as themes, and the old themes that they swell."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from supertopics.core.arrays import Array, weights_of
from supertopics.core.corpus import Corpus
from supertopics.core.notes import Note, caution
from supertopics.core.predictions import SENTIMENTS
from supertopics.core.themes import Group
from supertopics.evaluation.drift import MUCH_OF_A_WAVE, wording_caution
from supertopics.evaluation.stats.regression import FINDING_LEVEL
from supertopics.evaluation.stats.totals import SufficientStatistics
from supertopics.evaluation.themes.drivers import group_columns
from supertopics.evaluation.themes.gaps import UNEXPLAINED, Gaps, Wave
from supertopics.jobs.text_model import TextModel
from supertopics.models.base import Teachable
from supertopics.models.passages.rising import thesaurus_names
from supertopics.text import find_duplicates
from supertopics.text.cleaning.personal import mask_personal
from supertopics.text.naming.words import lemmatiser
from supertopics.text.screening.new_subjects import (
    Rises,
    Subject,
    WaveWords,
    best_example,
    find_subjects,
    largest,
    risen_columns,
    rises_against,
    rises_beyond,
    unseen_share,
)
from supertopics.text.tokens.tokenizer import JOINER

_SUBJECTS_NAMED = 3
# A subject of so many fitted texts was learnt and tested, so its rise is no cause for doubt.
_WELL_KNOWN = 0.05
# What the coder's score, from 0 to 1, is worth in an example.
_TYPICALITY = 10


@dataclass(frozen=True)
class NewSubjects:
    """As metrics.json has them, (texts, subjects) who speaks of each, and what that means."""

    records: list[dict[str, Any]]
    holders: Array
    cautions: list[Note]


def learner_of(model: TextModel) -> Teachable | None:
    """The estimator, if it codes by definitions."""
    estimator = model.estimator
    return estimator if isinstance(estimator, Teachable) and estimator.learns() else None


def new_subjects(
    model: TextModel, sample: Corpus, read: Callable[[Array], Corpus], *, quotes: bool
) -> NewSubjects:
    """Copies count once in the search, so that one text sent many times is no subject.

    `read` gives some of the sample's rows as the model reads them.
    """
    vectorizer, reference, texts = model.vectorizer, model.record().reference, sample.given_texts
    rules, stop_words = vectorizer.rules(), vectorizer.stop_list()
    clusters = find_duplicates(texts).clusters
    _, originals, copy_of = np.unique(clusters, return_index=True, return_inverse=True)
    distinct = [mask_personal(texts[row]) for row in originals]
    wave, cautions, rises = WaveWords.of(distinct, rules, stop_words), [], None
    if reference is not None:
        rises = rises_against(wave, reference.spread)
        unseen = unseen_share(wave, reference.spread)
        cautions = wording_caution(unseen, reference.spread.unseen_share, len(distinct))
    elif vectorizer.learns_every_common_word():
        terms = vectorizer.vocabulary_
        rises = rises_beyond(wave, {*terms, *(w for term in terms for w in term.split(JOINER))})
    if rises is None or not rises.sure.any():
        subjects = []
    elif learner_of(model):
        subjects = largest(_drafted(model, read(originals), distinct, wave, rises))
    else:
        found = largest(find_subjects(distinct, wave, rises, rules, stop_words))
        names = thesaurus_names([each.words for each in found], rules.tokenizer.languages)
        subjects = [replace(s, name=name or s.name) for s, name in zip(found, names, strict=True)]
    holders = np.array([s.holders[copy_of] for s in subjects], bool).reshape(-1, len(texts)).T
    totals = SufficientStatistics.of(holders, copy_of, sample.weights)
    figures = zip(subjects, totals.mean, *totals.interval(binary=True), strict=True)
    records = [
        {name: value for name, value in vars(subject).items() if name not in ("holders", "excess")}
        | {"share": share, "low": low, "high": high, "is_new": subject.is_new}
        | ({} if quotes else {"example": ""})
        for subject, share, low, high in figures
    ]
    return NewSubjects(records, holders, [*_caution(subjects), *cautions])


def _drafted(
    model: TextModel, corpus: Corpus, texts: list[str], wave: WaveWords, rises: Rises
) -> Iterator[Subject]:
    """The model's drafts that have a word which surely rose. Its coder says who speaks of them."""
    learner, tokenizer = learner_of(model), model.vectorizer.rules().tokenizer
    assert learner is not None
    risen, lemma = risen_columns(wave, rises), lemmatiser(tokenizer.languages)
    words, topics = [wave.words[column] for column in risen], model.themes().topics
    for definition, passages in learner.new_themes(corpus, set(words)):
        own = {lemma(word) for _, _, word in tokenizer.words(definition.description)}
        columns = risen[[lemma(word) in own for word in words]]
        if not (rises.sure[columns].any() and len(passages.row)):
            continue
        spans = zip(passages.row, passages.start, passages.end, strict=True)
        assert passages.typicality is not None and passages.sentiment is not None
        tones = np.bincount(passages.sentiment, minlength=len(SENTIMENTS)) / len(passages.row)
        # An example has the subject's usual sentiment.
        merits = _TYPICALITY * (passages.typicality + (passages.sentiment == tones.argmax()))
        example = best_example([texts[row][start:end] for row, start, end in spans], merits)
        holders, first = np.isin(np.arange(len(texts)), passages.row), int(passages.topic[0])
        yield replace(
            Subject.of(definition.name, wave, rises, columns, holders, example),
            description=definition.description,
            sentiments=dict(zip(SENTIMENTS[1:], tones[1:].tolist(), strict=True)),
            widens=first if first < len(topics) else None,
        )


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


@dataclass(frozen=True)
class Spillover:
    """The `subject` that may account for a theme's rise, and the theme's share without it."""

    subject: str
    elsewhere: float | None


def spillover(
    earlier: Wave,
    rose: Array,
    mentions: Array,
    subjects: Sequence[dict[str, Any]],
    holders: Array,
    weights: Array | None,
) -> list[Spillover | None]:
    """For each of `earlier.groups`, of which some clearly `rose`.

    `mentions` (texts, groups), `holders` and `weights` are of the texts that were searched.
    """
    found: list[Spillover | None] = [None] * len(rose)
    for place in np.flatnonzero(rose) if subjects else ():
        before, mentioned = earlier.totals.mentions.mean[place], mentions[:, [place]]
        foreign = [
            subject["widens"] is None
            and (subject["is_new"] or subject["share_before"] < _FAR_RARER * before)
            for subject in subjects
        ]
        others = ~holders[:, foreign].any(axis=1)
        now, elsewhere = (
            SufficientStatistics.of(mentioned[rows], weights=weights_of(weights, rows)).mean[0]
            for rows in (np.ones_like(others), others)
        )
        if any(foreign) and not elsewhere - before >= _OWN_PART * (now - before):
            name = subjects[np.argmax((holders & mentioned).sum(axis=0) * foreign)]["name"]
            found[place] = Spillover(name, elsewhere)
    return found


def without_claims(gaps: Gaps, groups: Sequence[Group]) -> Gaps:
    """With no p-value for these themes, which then lead nothing."""
    if not groups:
        return gaps
    table = gaps.table.copy()
    table.loc[table["topics"].isin(group_columns(groups)["topics"]), "p_adjusted"] = np.nan
    labels = table["label"].factorize(use_na_sentinel=False)[0]
    unclear = ~(table["p_adjusted"] < FINDING_LEVEL)
    order = np.lexsort([unclear, table["theme"] == UNEXPLAINED, labels])
    return replace(gaps, table=table.iloc[order].reset_index(drop=True))
