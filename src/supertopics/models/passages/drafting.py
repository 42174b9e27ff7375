"""Discovery drafts a codebook: which subjects a corpus speaks of, and what to call them.

A theme starts as a set of the corpus's own words. Two sources propose them: a thesaurus of common
subjects (subjects.tsv, in English), which knows that "spotless" and "filthy" are both about
Cleanliness, and clusters of the nouns that it leaves over. The corpus decides which proposals
stand. Nothing is random, and only `label_themes` sees a target.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import scipy

from supertopics.core.arrays import Array, Counts
from supertopics.core.codebook import Definition
from supertopics.models.passages.coder import IN_GENERAL, THRESHOLD, Coder
from supertopics.models.passages.concordance import COHERENT, Concordance, Proposal, union
from supertopics.models.passages.vectors import membership, unit
from supertopics.text.naming.words import lemmatiser
from supertopics.text.tokens.stop_words import judgement_words

_FEWEST_THEMES, _MOST_THEMES = 6, 40
# With no more themes than this, siblings that miss the cut join in one of their parent's name.
_FEW_THEMES = 15
# A theme takes at least this share of the texts.
_LEAST_SHARE = 0.005
_FEW_PASSAGES = 2_000
_MOST_NOUNS, _MOST_SUBJECTS = 1_500, 100
# A word has an entry's sense if its passages are this like those of the entry's other words.
_SENSE = 0.35
# An adjective or a verb needs no other word beside it if its passages are this coherent.
_PLAIN = 0.55
# Cosines of sets of words, half by the words and half by their passages.
_ONE_CLUSTER, _JOINS, _TWINS, _AKIN = 0.55, 0.6, 0.72, 0.45
_ENDING = re.compile(r"[ey]?|i?e?s|\w?ing|l?i?ness|ity|l?ation|ions?|ism|e?ments?|ances?")
# Nouns of which all the same things are said, as of treadmills and bikes, are one subject.
_SAME_COMPANY = 0.5
# A subject with more than this share of its passages in others is a facet of those, and one with
# so many of its mentions in a single other is its twin.
_FACET, _TWIN = 0.8, 0.9


def default_n_themes(n_passages: int) -> int:
    return int(np.clip(np.sqrt(n_passages) / 2.2, _FEWEST_THEMES, _MOST_THEMES))


def draft(found: Concordance, given: Sequence[Definition], n_themes: int) -> list[Definition]:
    """At most `n_themes`, the most telling first, for what the `given` themes leave uncoded.

    It adds the corpus's subjects to `found.usage`.
    """
    proposals = propose(found)
    varied = [p for p in proposals if found.is_crowd(p.passages)][:_MOST_SUBJECTS]
    contexts = (
        np.array([found.context(found.firsts(p.passages)) for p in varied]) if varied else None
    )
    subjects = [proposal.definition().description for proposal in varied]
    found.usage = replace(found.usage, subjects=subjects, contexts=contexts)
    proposals = proposals[: 2 * max(n_themes, _FEW_THEMES)]
    proposals = _borne_out(found, given, proposals) if n_themes else []
    if n_themes <= _FEW_THEMES:
        proposals = _broadened(found, proposals, n_themes)
    if not proposals and not given:
        proposals = _commonest_words(found)
    return _in_a_tree(found, proposals[:n_themes], given)


def agreement(found: Concordance, themes: Sequence[Definition], n_runs: int, seed: int) -> Array:
    """(themes,) the mean cosine of each one's passages with those of its match in other drafts.

    Each of those is made from seven texts in ten.
    """

    def indicators(sets: Iterable[Iterable[str]]) -> Array:
        table = [np.zeros(len(found.rows), np.float32)]
        for words in sets:
            table.append(table[0].copy())
            table[-1][np.concatenate([found.places.get(w, []) for w in words]).astype(int)] = 1
        return unit(np.array(table))

    ours = indicators(theme.description.split(", ") for theme in themes)[1:]
    rng, total = np.random.default_rng(seed), np.zeros(len(themes))
    for _ in range(n_runs):
        others = propose(found.among((rng.random(found.rows.max() + 1) < 0.7)[found.rows]))
        families = [
            [w for p in others if p.parent == name for w in p.words]
            for name in {p.parent for p in others}
        ]
        total += (ours @ indicators([*(p.words for p in others), *families]).T).max(axis=1)
    return np.asarray((total / n_runs).clip(0, 1))


def propose(found: Concordance) -> list[Proposal]:
    """Sets of words that enough texts use, each word in one set, the largest first."""
    least = max(min(3, found.n_texts // 6), _LEAST_SHARE * found.n_texts, 1)
    entries = _entries(found, least / 2)
    kept: list[Proposal] = []
    profiles: list[Array] = []
    companies: list[Array] = []
    every = [*entries, *_noun_clusters(found, entries, least / 2)]
    every.sort(key=lambda proposal: -len(proposal.passages) * (3 if proposal.listed else 1))
    for proposal, company in zip(every, found.companies(every), strict=True):
        profile = found.profile(proposal)
        alike = np.array([*(profile @ other for other in profiles), 0])
        swappable = np.array([*(company @ other for other in companies), 0])
        if alike.max() > (_TWINS if proposal.attested else _JOINS):
            kept[alike.argmax()].words |= proposal.words
        elif not proposal.attested and swappable.max() > _SAME_COMPANY:
            # The "hours" that people wait keep the company of the drinks that they wait for.
            if not (all(map(found.is_vague, proposal.words)) or any(map(proposal.lies_in, kept))):
                kept[swappable.argmax()].absorb(proposal)
        else:
            kept.append(proposal)
            profiles.append(profile)
            companies.append(company)
    for proposal, profile in zip(kept, profiles, strict=True):
        if not proposal.listed:
            akin = [
                (profile @ v, p.parent) for p, v in zip(kept, profiles, strict=True) if p.listed
            ]
            proposal.parent = max([(_AKIN, ""), *akin])[1]
    large = [
        proposal for proposal in _without_facets(kept) if found.size(proposal.passages) >= least
    ]
    return sorted(large, key=lambda proposal: (-found.size(proposal.passages), proposal.name))


def _without_facets(proposals: list[Proposal]) -> list[Proposal]:
    """A subject that is seldom raised apart from its siblings is one with them.

    If every "delicious" comes with a dish, Taste and the dishes can't be told apart as drivers.
    """
    places = {id(p): p.passages for p in proposals}
    kept = sorted((p for p in proposals if p.words), key=lambda p: -len(places[id(p)]))
    for facet in kept[::-1]:
        own = places[id(facet)]
        others = [p for p in kept if p is not facet]
        siblings = [p for p in others if p.parent == facet.parent != ""]
        hosts = siblings if facet.attested else others
        covered = union(places[id(p)] for p in hosts if len(places[id(p)]) >= len(own) / 2)
        if np.isin(own, covered, assume_unique=True).mean() > _FACET:
            kept = others
            shared = [len(np.intersect1d(places[id(p)], own, True)) for p in siblings]
            if facet.listed and max(shared, default=0) > len(own) / 4:
                host = siblings[int(np.argmax(shared))]
                host.absorb(facet)
                places[id(host)] = host.passages
    return _without_namesakes(kept)


def _without_namesakes(proposals: list[Proposal]) -> list[Proposal]:
    """Several may have grown into their parent's general theme."""
    firsts: dict[str, Proposal] = {}
    for proposal in proposals:
        firsts.setdefault(proposal.name, proposal).words |= proposal.words
    return list(firsts.values())


def _entries(found: Concordance, least: float) -> list[Proposal]:
    """The entries that the corpus speaks of, with the words that it uses in their sense."""
    claims: dict[str, tuple[float, int]] = {}
    listing: dict[str, list[int]] = defaultdict(list)
    for number, entry in enumerate(found.thesaurus):
        name, spelt = entry.name.removesuffix(IN_GENERAL).lower(), list(entry.words)
        used = {
            word: found.places[word]
            for word in spelt
            if word in found.places and not _is_among(word, found.own_subject)
        }
        every = union(used.values())
        if found.size(every) < least or _is_among(name, found.own_subject):
            continue
        # Where only its side words are used, as "arrive" of Delivery, it is another subject.
        typical = [word for word in used if word in spelt[:3] or _names(word, name)]
        if any(_names(word, name) for word in typical):
            typical += [word for word in used if found.is_synonym(word, spelt[0])]
        if len(union(used[word] for word in typical)) < 0.3 * len(every):
            continue
        for word, passages in used.items():
            listing[word].append(number)
            others = union(p for other, p in used.items() if word not in other)
            others, n = np.setdiff1d(others, passages, assume_unique=True), len(passages)
            support = found.context(passages) @ found.context(others) * np.sqrt((n + 4) / n)
            support *= len(others) / (len(others) + 0.1 * n + 2)
            if _names(word, name) and found.coherence_of(passages) > COHERENT:
                in_phrases = sum(len(p) for w, p in used.items() if word in w.split()) > 1.05 * n
                support = max(support, _SENSE) + 0.01 + 0.3 * in_phrases
            elif word in typical and _is_plain_quality(found, word):
                support = max(support, _SENSE + 0.01)
            elif any(_names(word, part) for part in name.split()):
                support *= 1.25
            if support > claims.get(word, (_SENSE, 0))[0]:
                claims[word] = support, number
    proposals: dict[int, Proposal] = {}
    for word, (_, number) in claims.items():
        blank = replace(found.thesaurus[number], words={})
        proposals.setdefault(number, blank).words[word] = found.places[word]
    for proposal in proposals.values():
        proposal.attested = len({word[:4] for word in proposal.words}) > 1
        word = proposal.commonest()[0]
        # A noun alone says nothing of the entry's sense: a laptop's "drive" is no sign of Driving.
        if (
            len(proposal.words) == 1
            and proposal.name.lower() == word.removesuffix("e") + "ing"
            and found.is_noun(word)
        ):
            proposal.name, proposal.parent, proposal.listed = found.title(word), "", False
    proposals = {n: p for n, p in proposals.items() if found.size(p.passages) >= least}
    for word in sorted(set(listing) - set(claims)):
        # A word that is listed for a subject at hand needs less to show for it.
        homes = [proposals[number] for number in listing[word] if number in proposals]
        passages = found.places[word]
        if homes and found.coherence_of(passages) > COHERENT + 0.15:
            home = max(homes, key=lambda proposal: len(proposal.passages))
            is_near = found.context(passages) @ found.context(home.passages) > 0.15
            is_small = len(passages) < len(home.passages) or _is_plain_quality(found, word)
            if is_small and (is_near or len(home.words) > 2):
                home.words[word] = passages
    for number, proposal in proposals.items():
        # A small corpus lacks some words by chance, and new texts will have them.
        unused = [word for word in found.thesaurus[number].words if word not in found.places]
        unused = [word for word in unused if " " not in word]
        proposal.spare = unused * (proposal.attested and len(found.rows) < _FEW_PASSAGES)
    return [
        proposal
        for proposal in proposals.values()
        if found.coherence_of(proposal.passages) > COHERENT
        and found.is_about_something(proposal.passages)
    ]


def _is_plain_quality(found: Concordance, word: str) -> bool:
    """As "expensive" is. It can't name a theme of its own, and has but one sense in the corpus."""
    is_plain = found.coherence_of(found.places[word]) > _PLAIN and not found.is_proper_name(word)
    return is_plain and not found.is_noun(word)


def _names(word: str, name: str) -> bool:
    """As "clean" does Cleanliness."""
    stem = word.removesuffix("e").removesuffix("y")
    return name.startswith(stem) and _ENDING.fullmatch(name.removeprefix(stem)) is not None


def _is_among(word: str, others: Iterable[str]) -> bool:
    return any(word.removesuffix("s") == other.removesuffix("s") for other in others)


def _noun_clusters(found: Concordance, entries: list[Proposal], least: float) -> list[Proposal]:
    """The nouns that no entry took, by average linkage, each cluster named by its commonest."""
    lemma = lemmatiser(found.languages)
    taken = {*found.own_subject, *(word for entry in entries for word in entry.words)}
    taken |= set(map(lemma, taken))
    judgements = judgement_words(found.languages)
    free = [
        Proposal(found.title(term), {term: found.places[term]})
        for place in np.argsort(-found.sizes, kind="stable")
        if (term := found.terms[place]) in found.places
        and found.coherence[place] > COHERENT
        and found.nounness[place] > (0.85 if term in found.written else 0.6)
        and taken.isdisjoint([term, *term.split(), *map(lemma, term.split())])
        and taken.isdisjoint(term[:end] for end in range(max(len(term) - 4, 5), len(term)))
        and not found.is_proper_name(term)
        and judgements.isdisjoint(term.split())
        and found.is_about_something(found.places[term])
    ][:_MOST_NOUNS]
    clusters: dict[int, Proposal] = {}
    for label, noun in zip(_clustered(found, free, _ONE_CLUSTER), free, strict=True):
        clusters.setdefault(label, noun).words |= noun.words
    return [cluster for cluster in clusters.values() if found.size(cluster.passages) >= least]


def _clustered(found: Concordance, proposals: list[Proposal], likeness: float) -> list[int]:
    if len(proposals) < 2:
        return [0] * len(proposals)
    profiles = np.array([found.profile(proposal) for proposal in proposals])
    distances = scipy.spatial.distance.squareform(1 - profiles @ profiles.T, checks=False).clip(0)
    tree = scipy.cluster.hierarchy.linkage(distances, "average")
    return list(scipy.cluster.hierarchy.fcluster(tree, 1 - likeness, "distance"))


def _borne_out(
    found: Concordance, given: Sequence[Definition], proposals: list[Proposal]
) -> list[Proposal]:
    """Code the passages, and keep the proposals whose mentions are what their names say."""
    if not proposals:
        return []
    definitions = [*given, *(proposal.definition() for proposal in proposals)]
    coder = Coder.of(definitions, len(given), found.usage, found.lexicon)
    scores, literal = coder.evidence(found.passages)
    mentions = (scores > THRESHOLD) & (found.has_subject[:, None] > 0.5)
    leading, coded = (
        scores >= scores.max(axis=1, keepdims=True),
        np.asarray(mentions[:, : len(given)].any(axis=1)),
    )
    worth = []
    for theme, proposal in enumerate(proposals, len(given)):
        own = np.flatnonzero(mentions[:, theme])
        leads = own[leading[own, theme]]
        if (
            not len(own)
            # It has drifted, if most of its passages have none of its words.
            or literal[own, theme].mean() < 0.5
            or coded[proposal.passages].mean() > 0.5
            # A word that always comes with a subject, as "fair" with the price, is part of it.
            or (not proposal.attested and len(leads) < 0.15 * len(own))
        ):
            continue
        coherence = found.coherence_of(own) ** 2 * (1 if proposal.attested else 0.7)
        worth.append(((found.size(own) + found.size(leads)) * coherence, theme))
    kept: list[int] = []
    for _, theme in sorted(worth, reverse=True):
        if not (mentions[mentions[:, theme]][:, kept].mean(axis=0) > _TWIN).any():
            kept.append(theme)
    return [proposals[theme - len(given)] for theme in kept]


def _broadened(found: Concordance, proposals: list[Proposal], n_themes: int) -> list[Proposal]:
    """From the least telling up, fold each proposal into a sibling until there are few enough."""
    kept = list(proposals)
    for proposal in reversed(proposals):
        siblings = [p for p in kept if p.parent == proposal.parent != "" and p is not proposal]
        if len(kept) > n_themes and siblings:
            general = [p for p in [*siblings, proposal] if p.name.endswith(IN_GENERAL)]
            home = next((p for p in general if p is not proposal), siblings[0])
            home.absorb(proposal)
            kept = [p for p in kept if p is not proposal]
    if len(kept) == len(proposals):
        return kept
    return sorted(_without_namesakes(kept), key=lambda proposal: -found.size(proposal.passages))


def _commonest_words(found: Concordance) -> list[Proposal]:
    """For a corpus that is too small to show any subject."""
    order = np.lexsort([-found.nounness, -found.sizes * (found.nounness > 0.3)])
    terms = [found.terms[place] for place in order[:_FEWEST_THEMES]]
    proposals = [Proposal(found.title(term), {term: found.places[term]}) for term in terms]
    return proposals or [Proposal("No subject", {})]


def _in_a_tree(
    found: Concordance, proposals: list[Proposal], given: Sequence[Definition]
) -> list[Definition]:
    """With distinct names, and only those parents that have several children."""
    orphans = [proposal for proposal in proposals if not proposal.parent and proposal.words]
    families: dict[int, list[Proposal]] = defaultdict(list)
    for label, orphan in zip(_clustered(found, orphans, _AKIN - 0.05), orphans, strict=True):
        families[label].append(orphan)
    for family in families.values():
        for child in family:
            child.parent = " & ".join(sibling.name for sibling in family[:3])
    taken = {name.casefold() for theme in given for name in (theme.name, theme.parent)}
    n_children, themes = Counter(proposal.parent for proposal in proposals), []
    parents = {p.casefold() for p, n in n_children.items() if n > 1} - taken - {""}
    for proposal in proposals:
        name = proposal.name.removesuffix(IN_GENERAL)
        name += IN_GENERAL * (name.casefold() in parents)
        if name.casefold() not in taken:
            taken.add(name.casefold())
            parent = proposal.parent if proposal.parent.casefold() in parents else ""
            themes.append(replace(proposal.definition(), name=name, parent=parent))
    return themes


def label_themes(
    found: Concordance, labels: Counts, named: Sequence[Definition]
) -> list[Definition]:
    """A theme for each label, described by the words that its texts have to themselves.

    `labels` is sparse (texts, labels), and `named` has their names and parents.
    """
    places = [found.places[term] for term in found.terms]
    owners = np.repeat(np.arange(len(places)), [len(own) for own in places])
    by_term = (
        membership(owners, len(places))
        @ labels[found.rows[np.concatenate([[], *places]).astype(int)]]
    )
    counts = by_term.toarray()
    precision = counts / (counts.sum(axis=1, keepdims=True) + 2)
    themes = []
    for label, definition in enumerate(named):
        order = np.argsort(-counts[:, label] * precision[:, label], kind="stable")[:6]
        words = [found.terms[term] for term in order if precision[term, label] > 0.3]
        name = definition.name.lower()
        themes.append(replace(definition, description=", ".join(dict.fromkeys([name, *words]))))
    return themes
