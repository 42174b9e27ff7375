"""The subjects that a wave proposes as themes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from supertopics.core.arrays import Array
from supertopics.core.corpus import Corpus
from supertopics.core.notes import Note, caution
from supertopics.core.predictions import SENTIMENTS, AssignedPassages
from supertopics.evaluation.drift import MUCH_OF_A_WAVE, wording_caution
from supertopics.evaluation.stats.totals import SufficientStatistics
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
    """As metrics.json has them, who speaks of them as in `CodedWave`, and what that means."""

    records: list[dict[str, Any]]
    holders: Array
    apart: Array | None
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
    apart = None
    if rises is None or not rises.sure.any():
        subjects = []
    elif learner_of(model):
        drafts = list(_drafted(model, corpus := read(originals), distinct, wave, rises))
        subjects = largest(subject for subject, _ in drafts)
        if taken := [passages for subject, passages in drafts if subject.widens is None]:
            apart = _mentions_apart(model, corpus, taken)[copy_of]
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
    return NewSubjects(records, holders, apart, [*_caution(subjects), *cautions])


def _drafted(
    model: TextModel, corpus: Corpus, texts: list[str], wave: WaveWords, rises: Rises
) -> Iterator[tuple[Subject, AssignedPassages]]:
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
        subject = replace(
            Subject.of(definition.name, wave, rises, columns, holders, example),
            description=definition.description,
            sentiments=dict(zip(SENTIMENTS[1:], tones[1:].tolist(), strict=True)),
            widens=first if first < len(topics) else None,
        )
        yield subject, passages


def _mentions_apart(model: TextModel, corpus: Corpus, taken: list[AssignedPassages]) -> Array:
    """(texts, topics) those of the other passages."""
    every, spans = model.estimator.assign_passages(corpus), set[tuple[int, int]]()
    assert every is not None
    for passages in taken:
        spans.update(zip(passages.row, passages.start, strict=True))
    kept = [span not in spans for span in zip(every.row, every.start, strict=True)]
    left = sparse.diags(np.array(kept, float)) @ every.confidences
    return replace(every, confidences=left).mentions(len(corpus), len(model.themes()))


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
