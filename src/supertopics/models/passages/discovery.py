"""Finding the topics: the space, the runs, their consensus, the themes and their sides."""

from dataclasses import dataclass, replace

import numpy as np

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts
from supertopics.models.passages.codebook import DESCRIPTION_WEIGHT
from supertopics.models.passages.consensus import agreement, pool_runs
from supertopics.models.passages.grouping import SAME_SUBJECT, Grouping, Tree
from supertopics.models.passages.label_prior import LabelPrior
from supertopics.models.passages.mixture import Mixture, Sample, ScoreStatistics, refine
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.search import search
from supertopics.models.passages.sides import Sides, calls_for_sides
from supertopics.models.passages.space import SubjectSpace, within_labels, without_tone
from supertopics.models.passages.topics import Topics
from supertopics.models.passages.vectors import unit

# Each run sees a random part of the passages, so that the runs agree only on what the corpus
# really holds. Its size is capped, which leaves the last steps alone to grow with the corpus.
_RUN_SHARE, MOST_SAMPLED = 0.7, 20_000
_FINAL_STEPS = 25
# There are more components than topics, and enough to hold a subject of one passage in a hundred
# unless that leaves them too few passages each.
_COMPONENTS_PER_TOPIC, _USUAL_COMPONENTS, _PASSAGES_PER_COMPONENT = 1.4, 28, 40
# Where a topic is to stand for a label, the label counts this many times, as a small ρ makes the
# response count in sLDA. Otherwise EM trades a label's unusual wordings to its neighbours.
_LABEL_POWER = 3.0
# Fewer passages without a word of substance than this don't make a component of filler.
_FEWEST_WORDLESS = 20


@dataclass(frozen=True)
class Guidance:
    """What is known besides the passages.

    Attributes
    ----------
    descriptions : (codebook's themes, dimensions) embeddings
    claims : (passages,) the codebook's theme that each seeds, or `FREE`
    wordless : (passages,) bool, for those that say nothing of any subject
    outcome, tones : (texts,) with NaN for none, and (passages,) out of fold; or both None
    labels : (passages, labels) sparse, as in `Sample`
    """

    descriptions: Array
    claims: Array
    wordless: Array
    outcome: Array | None = None
    tones: Array | None = None
    labels: Counts = None
    prior: LabelPrior | None = None

    @property
    def by_label(self) -> bool:
        """Whether the labels are themselves subjects, rather than higher and lower."""
        return self.labels is not None and self.tones is None

    def has_label_for_each(self, n_topics: int) -> bool:
        """Whether there are about as many such labels as topics, or more."""
        return self.by_label and 2 * self.labels.shape[1] > n_topics


@dataclass(frozen=True)
class Plan:
    """`may_merge` allows fewer than `n_topics`, where more would cut one subject in pieces."""

    n_topics: int
    may_merge: bool
    n_runs: int
    seed: int


@dataclass(frozen=True)
class Discovery:
    """
    Attributes
    ----------
    agreement : (themes,) of the runs with the consensus
    supported : (codebook's themes,) bool; they are the first themes
    """

    topics: Topics
    agreement: Array
    supported: Array


def discover(passages: EmbeddedPassages, guidance: Guidance, plan: Plan) -> Discovery:
    """Fit a mixture of many components, and group them into themes."""
    rng, n_codes = np.random.default_rng(plan.seed), len(guidance.descriptions)
    some = np.sort(rng.permutation(len(passages))[:MOST_SAMPLED])
    space = fit_space(passages, guidance, some, plan.n_topics)
    sample = _sample(passages, space, guidance, plan.n_topics)
    final, runs = _fit_mixture(sample, some, guidance, plan, rng)
    tones, few = None if guidance.tones is None else guidance.tones[some], sample.take(some)
    trees = [Tree.of(few, run, tones, plan.n_topics) for run in runs]
    tree = Tree.of(sample, final, guidance.tones, plan.n_topics)
    grouping, sides = _choose_themes(tree, passages.spans.row, guidance, plan)
    of_runs = [
        next(g for g in run.groupings() if len(g) <= len(grouping)).of_passages(run.nearest)
        for run in trees
    ]
    agreed = agreement(grouping.of_passages(tree.nearest[some]), of_runs, len(grouping))
    topics = Topics(space, Mixture.estimate(final, sample.anchors), grouping.theme, sides)
    return Discovery(topics, agreed, np.isin(np.arange(n_codes), sample.pinned))


def fit_space(
    passages: EmbeddedPassages, guidance: Guidance, some: Array, n_topics: int
) -> SubjectSpace:
    """From the passages at the positions `some`."""
    embeddings = passages.embeddings(some)
    if guidance.tones is not None:
        metric = without_tone(embeddings, guidance.tones[some])
    elif guidance.labels is not None:
        metric = within_labels(embeddings, guidance.labels[some], n_topics)
    else:
        metric = np.eye(embeddings.shape[1])
    return SubjectSpace.fit(embeddings, metric, n_topics, guidance.descriptions)


def _sample(
    passages: EmbeddedPassages, space: SubjectSpace, guidance: Guidance, n_topics: int
) -> Sample:
    """Hold the codebook's passages to its themes, and wordless ones to a component of filler."""
    points, pinned, prior = space.all_points(passages), guidance.claims.copy(), guidance.prior
    anchors = DESCRIPTION_WEIGHT * unit(space.points(guidance.descriptions))
    wordless = guidance.wordless
    if guidance.by_label:
        # "Who are you?" is its label's own subject, though all its words are stop words.
        wordless = wordless & (passages.sizes > 1)[passages.spans.row]
    if prior is not None and guidance.has_label_for_each(n_topics):
        prior = replace(prior, power=_LABEL_POWER)
    elif _FEWEST_WORDLESS <= wordless.sum() < len(points) / 2:
        pinned[wordless] = len(anchors)
        anchors = np.vstack([anchors, np.zeros((1, points.shape[1]))])
    return Sample(points, pinned, anchors, guidance.labels, prior)


def _fit_mixture(
    sample: Sample, some: Array, guidance: Guidance, plan: Plan, rng: np.random.Generator
) -> tuple[ScoreStatistics, list[ScoreStatistics]]:
    """The consensus, refined on all the passages, and the runs that it came from."""
    n_free, runs = _count_components(guidance, plan.n_topics, len(sample)), []
    size = min(int(np.ceil(_RUN_SHARE * len(sample))), MOST_SAMPLED)
    with progress.task("Finding topics", plan.n_runs + 1) as advance:
        for _ in range(plan.n_runs):
            part = sample.take(np.sort(rng.permutation(len(sample))[:size]))
            runs.append(search(part, n_free, int(rng.integers(2**31)), by_label=guidance.by_label))
            advance(1)
        final = refine(sample, pool_runs(sample.take(some), runs), _FINAL_STEPS)
        advance(1)
    return final, runs


def _count_components(guidance: Guidance, n_topics: int, n_passages: int) -> int:
    """Besides the pinned ones. Where there is about a topic to a label, one each is enough."""
    usual = min(_USUAL_COMPONENTS, n_passages // _PASSAGES_PER_COMPONENT)
    if guidance.has_label_for_each(n_topics):
        return max(n_topics, usual)
    return max(n_topics, min(round(_COMPONENTS_PER_TOPIC * n_topics), n_passages // 10), usual)


def _choose_themes(
    tree: Tree, rows: Array, guidance: Guidance, plan: Plan
) -> tuple[Grouping, Sides]:
    """Merge until the themes, with a second topic for each that calls for sides, fit the plan."""
    # Labels that are alike still deserve a topic each.
    may_merge = plan.may_merge and not guidance.by_label
    chosen = None
    for grouping in (each for each in tree.groupings() if 0 < len(each) <= plan.n_topics):
        calls = np.zeros(len(grouping))
        if guidance.tones is not None and guidance.outcome is not None:
            themes = grouping.of_passages(tree.nearest)
            calls = calls_for_sides(themes, len(grouping), rows, guidance.tones, guidance.outcome)
        wanted = len(grouping) + int((calls >= 1).sum())
        twins = may_merge and chosen is not None and chosen[0].next_likeness >= SAME_SUBJECT
        if chosen is not None and wanted < plan.n_topics and not twins:
            break
        chosen = grouping, calls, min(wanted, plan.n_topics)
    assert chosen is not None
    grouping, calls, n_topics = chosen
    return grouping, _choose_sides(calls, guidance, n_topics)


def _choose_sides(calls: Array, guidance: Guidance, n_topics: int) -> Sides:
    split = np.zeros(len(calls), bool)
    if guidance.tones is None or guidance.outcome is None:
        return Sides(split)
    asked_for = (np.arange(len(calls)) < len(guidance.descriptions)) & (calls >= 1)
    split[np.lexsort((-calls, ~asked_for))[: n_topics - len(calls)]] = True
    return Sides.of(split, guidance.tones, float(np.nanmean(guidance.outcome)))
