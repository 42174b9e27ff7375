"""Themes for a later wave, drafted as a fit's are, but only from the words that rose."""

from collections.abc import Sequence, Set
from dataclasses import replace

import numpy as np

from supertopics.core.codebook import Definition
from supertopics.core.predictions import AssignedPassages
from supertopics.models.passages import drafting
from supertopics.models.passages.coded import CodedTopics, Coding
from supertopics.models.passages.coder import IN_GENERAL, Coder
from supertopics.models.passages.concordance import Concordance, Proposal, sample_passages
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.sentiment import SUBJECT, read_table
from supertopics.text.naming.words import Lemma, lemmatiser
from supertopics.text.screening.new_subjects import usual_phrase
from supertopics.text.tokens.stop_words import judgement_words

_MOST_THEMES = 15
# A word that the draft took for no noun, such as a product's name, must be this coherent.
_COHERENT = 0.55
# A subject with so many of its passages in a larger one only comes along with that, as "speed"
# does with a rollout. Two whose passages are so alike are one, as "variants" and "strains" are.
_FACET, _SAME = 0.5, 0.6
# Fewer of an entry's words don't show its sense: a "roadmap" and a "map" are not about Maps.
_ATTESTING = 3


def rising_themes(
    topics: CodedTopics, passages: EmbeddedPassages, words: Set[str]
) -> list[tuple[Definition, AssignedPassages]]:
    """Each with the passages that it would have, whose `topic` is the theme's first.

    A subject that has a theme already is that theme with more words, if it brings any.
    """
    sample = passages.some(sample_passages(passages))
    has_subject = topics.heads.kind.probabilities(sample.tones())[:, SUBJECT]
    found = Concordance(sample, has_subject, frozenset(topics.coder.usage.stop_words))
    _keep_only(found, words)
    definitions, changed = [*topics.definitions], list[int]()
    for proposal in _proposals(found):
        theme, definition = _placed(proposal, topics.coder, lemmatiser(found.languages))
        if definition is None or theme in changed or len(changed) == _MOST_THEMES:
            continue
        changed.append(len(definitions) if theme is None else theme)
        definitions[changed[-1] : changed[-1] + 1] = [definition]
    if not changed:
        return []
    coder = topics.coder.redefined(definitions, passages.lexicon)
    batches = passages.batches(passages.vectors.shape[1])
    codings = [Coding.of(batch, coder, topics.heads) for batch, _ in batches]
    mentions, scores, sentiments = (
        np.concatenate([getattr(coding, part) for coding in codings])
        for part in ("mentions", "scores", "sentiment")
    )

    def assigned(theme: int) -> AssignedPassages:
        own, spans = np.flatnonzero(mentions[:, theme]), passages.spans
        first = np.append(topics.theme_of_topic, theme).tolist().index(theme)
        where = spans.row[own], spans.start[own], spans.end[own], np.full(len(own), first)
        blank = np.full(len(own), np.nan)
        return AssignedPassages(*where, blank, blank, scores[own, theme], sentiments[own])

    return [(definitions[theme], assigned(theme)) for theme in changed]


def thesaurus_names(subjects: Sequence[Sequence[str]], languages: Sequence[str]) -> list[str]:
    """For sets of words, which need no encoder: the entry that has two or more, or else ""."""
    lemma, names = lemmatiser(languages), list[str]()
    table = read_table("subjects.tsv") if languages[0] == "en" else []
    entries = {row["theme"].removesuffix(IN_GENERAL): row["words"].split(", ") for row in table}
    for words in subjects:
        own = {*words, *map(lemma, words)}
        shared = {name: len({*map(lemma, own & {*listed})}) for name, listed in entries.items()}
        best = max(shared, key=shared.__getitem__, default="")
        names.append(best if shared.get(best, 0) > 1 and best not in names else "")
    return names


def _keep_only(found: Concordance, words: Set[str]) -> None:
    """A term has risen if most of its uses are forms that did, and not just "returning"."""
    lemma, risen = lemmatiser(found.languages), dict[str, set[int]]()
    for passage, tokens in enumerate(found.words.tokens):
        for word in set(tokens) & words:
            risen.setdefault(lemma(word), set()).add(passage)

    def share(part: str, own: list[int]) -> float:
        return len(risen.get(lemma(part), set()).intersection(own)) / len(own)

    # An entry's "feed" is no name for "fed up", so each is known by the corpus's own spelling.
    found.places = {
        term: own
        for term in found.terms
        if max(share(part, (own := found.places[term]).tolist()) for part in term.split()) > 0.5
    }


def _proposals(found: Concordance) -> list[Proposal]:
    """The draft's, with the telling words that it left over, the largest first."""
    drafted, judgements = drafting.propose(found), judgement_words(found.languages)
    taken = {word for proposal in drafted for term in proposal.words for word in term.split()}
    drafted += [
        Proposal(term, {term: own})
        for term, own in found.places.items()
        if " " not in term
        and term not in taken | judgements
        and found.coherence_of(own) > _COHERENT
        and found.is_about_something(own)
    ]
    kept: list[Proposal] = []
    for proposal in sorted(drafted, key=lambda proposal: -found.size(proposal.passages)):
        own, word = proposal.passages, proposal.commonest()[0]
        if any(np.isin(own, other.passages).mean() > _FACET for other in kept):
            continue
        if not proposal.listed or len(proposal.words) < _ATTESTING:
            uses = [found.words.tokens[passage] for passage in proposal.words[word]]
            phrase = usual_phrase(uses, word, found.stop_words)
            words = {phrase: proposal.words.pop(word)} | proposal.words
            proposal = Proposal(found.title(phrase), words)
        alike = np.array([_SAME, *(found.context(own) @ found.context(p.passages) for p in kept)])
        if alike.argmax():
            kept[alike.argmax() - 1].words |= proposal.words
        else:
            kept.append(replace(proposal, name=proposal.name.removesuffix(IN_GENERAL), parent=""))
    return kept


def _placed(proposal: Proposal, coder: Coder, lemma: Lemma) -> tuple[int | None, Definition | None]:
    """The theme that it widens, if any, and its definition; None if it has no word of its own."""
    owners = {
        lemma(phrase): theme
        for phrase, theme in zip(coder.phrases, coder.phrase_themes.tolist(), strict=True)
        if theme >= 0 and coder.definitions[theme].name
    }
    terms, drafted = proposal.commonest(), proposal.definition()
    if not (fresh := [t for t in terms if owners.keys().isdisjoint(map(lemma, [t, *t.split()]))]):
        return None, None
    for theme, old in enumerate(coder.definitions):
        is_led_alike = lemma(old.description.partition(",")[0]) == lemma(terms[0])
        if old.name and (is_led_alike or old.name.casefold() == drafted.name.casefold()):
            # After a comma they could be read as part of what the description rules out.
            line = "; ".join(filter(None, [old.description, ", ".join(fresh)]))
            return theme, replace(old, description=line)
    return None, drafted
