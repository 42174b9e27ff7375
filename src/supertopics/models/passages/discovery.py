"""Finding the topics: the space, the runs, their consensus, and the sides."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from supertopics.core import progress
from supertopics.core.arrays import Array, Counts
from supertopics.models.passages.codebook import DESCRIPTION_WEIGHT, claim_passages
from supertopics.models.passages.consensus import agreement, pool_runs
from supertopics.models.passages.label_prior import LabelPrior
from supertopics.models.passages.mixture import FREE, Mixture, Sample, Tally, refine
from supertopics.models.passages.reading import EmbeddedPassages
from supertopics.models.passages.search import search
from supertopics.models.passages.sides import Sides, calls_for_sides
from supertopics.models.passages.space import SubjectSpace, within_labels, without_tone
from supertopics.models.passages.topics import Topics
from supertopics.models.passages.vectors import unit

# Each run sees a random part of the passages, so that the runs agree only on what the corpus
# really holds. Its size is capped, which leaves the last steps alone to grow with the corpus.
_RUN_SHARE, _MOST_SAMPLED = 0.7, 20_000
_FINAL_STEPS = 25
# So many short runs say what part of the themes call for sides, before their number is fixed.
_PILOT_RUNS = 2
# Fewer passages without a word of substance than this don't make a component of filler.
_FEWEST_WORDLESS = 20


@dataclass(frozen=True)
class Guidance:
    """What is known besides the passages.

    Attributes
    ----------
    outcome, tones : (texts,) with NaN for none, and (passages,) out of fold; or both None
    labels : (passages, labels) sparse, as in `Sample`
    descriptions : (codebook's themes, dimensions) embeddings
    wordless : (passages,) bool, for those that say nothing of any subject
    """

    descriptions: Array
    wordless: Array
    outcome: Array | None = None
    tones: Array | None = None
    labels: Counts = None
    prior: LabelPrior | None = None

    @property
    def by_label(self) -> bool:
        """Whether the labels are themselves subjects, rather than higher and lower."""
        return self.labels is not None and self.tones is None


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


def discover(
    passages: EmbeddedPassages, guidance: Guidance, n_topics: int, n_runs: int, seed: int
) -> Discovery:
    """Exactly `n_topics`, of which two go to each theme that is split."""
    rng, n_codes = np.random.default_rng(seed), len(guidance.descriptions)
    some = np.sort(rng.permutation(len(passages))[:_MOST_SAMPLED])
    space = _fit_space(passages.embeddings(some), guidance, some, n_topics)
    sample = _pin(space.all_points(passages), space, guidance, rng)
    supported = np.isin(np.arange(n_codes), sample.pinned)
    calls = partial(_calls_for_sides, sample, guidance, passages.spans.row)
    with progress.task("Finding topics", n_runs + 1) as advance:
        n_themes = _count_themes(sample, guidance, n_topics, calls, rng)
        runs = []
        for _ in range(n_runs):
            runs.append(_run(sample, guidance, n_themes, rng))
            advance(1)
        final = refine(sample, pool_runs(sample.take(some), runs), _FINAL_STEPS)
        advance(1)
    order = _reading_order(final, n_codes, len(sample.anchors))
    mixture = Mixture.estimate(final, sample.anchors)
    mixture = Mixture(*(part[order] for part in vars(mixture).values()))
    sides = _choose_sides(calls(final)[order][:n_themes], guidance, n_topics)
    agreed = agreement(sample.take(some), final, runs)[order][:n_themes]
    return Discovery(Topics(space, mixture, sides), agreed, supported)


def _fit_space(embeddings: Array, guidance: Guidance, some: Array, n_topics: int) -> SubjectSpace:
    if guidance.tones is not None:
        metric = without_tone(embeddings, guidance.tones[some])
    elif guidance.labels is not None:
        metric = within_labels(embeddings, guidance.labels[some], n_topics)
    else:
        metric = np.eye(embeddings.shape[1])
    return SubjectSpace.fit(embeddings, metric, n_topics, guidance.descriptions)


def _pin(
    points: Array, space: SubjectSpace, guidance: Guidance, rng: np.random.Generator
) -> Sample:
    """Hold the codebook's passages to its themes, and wordless ones to a component of filler."""
    described = unit(space.points(guidance.descriptions))
    anchors, pinned = DESCRIPTION_WEIGHT * described, np.full(len(points), FREE)
    if len(described):
        pinned = claim_passages(points, described, rng)
    # Among requests, "who are you" is a label's own subject, though all its words are stop words.
    if not guidance.by_label and _FEWEST_WORDLESS <= guidance.wordless.sum() < len(points) / 2:
        pinned[guidance.wordless] = len(anchors)
        anchors = np.vstack([anchors, np.zeros((1, points.shape[1]))])
    return Sample(points, pinned, anchors, guidance.labels, guidance.prior)


def _run(sample: Sample, guidance: Guidance, n_themes: int, rng: np.random.Generator) -> Tally:
    size = min(int(np.ceil(_RUN_SHARE * len(sample))), _MOST_SAMPLED)
    part = sample.take(np.sort(rng.permutation(len(sample))[:size]))
    n_free = n_themes - len(guidance.descriptions)
    return search(part, n_free, int(rng.integers(2**31)), by_label=guidance.by_label)


def _count_themes(
    sample: Sample,
    guidance: Guidance,
    n_topics: int,
    calls: "partial[Array]",
    rng: np.random.Generator,
) -> int:
    """As many as leave a second topic for each that calls for sides."""
    if guidance.tones is None:
        return n_topics
    fewest = max(-(-n_topics // 2), len(guidance.descriptions))
    pilots = [calls(_run(sample, guidance, fewest, rng)) for _ in range(_PILOT_RUNS)]
    split_share = (np.array(pilots) >= 1).sum(axis=1).mean() / fewest
    return max(round(n_topics / (1 + split_share)), fewest)


def _calls_for_sides(sample: Sample, guidance: Guidance, rows: Array, tally: Tally) -> Array:
    """(components,) as `calls_for_sides`, and 0 for filler."""
    if guidance.tones is None or guidance.outcome is None:
        return np.zeros(len(tally))
    nearest = Mixture.estimate(tally, sample.anchors).nearest(sample.points)
    calls = calls_for_sides(nearest, len(tally), rows, guidance.tones, guidance.outcome)
    calls[len(guidance.descriptions) : len(sample.anchors)] = 0
    return calls


def _reading_order(tally: Tally, n_codes: int, n_pinned: int) -> Array:
    """The codebook's themes, the others from the largest, and then filler."""
    found = n_pinned + np.argsort(-tally.sizes[n_pinned:], kind="stable")
    return np.concatenate([np.arange(n_codes), found, np.arange(n_codes, n_pinned)])


def _choose_sides(calls: Array, guidance: Guidance, n_topics: int) -> Sides:
    split = np.zeros(len(calls), bool)
    if guidance.tones is None or guidance.outcome is None:
        return Sides(split)
    asked_for = (np.arange(len(calls)) < len(guidance.descriptions)) & (calls >= 1)
    split[np.lexsort((-calls, ~asked_for))[: n_topics - len(calls)]] = True
    return Sides.of(split, guidance.tones, float(np.nanmean(guidance.outcome)))
