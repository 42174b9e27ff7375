"""The finding in plain sentences, each read from the same view as the table that it sums up."""

from dataclasses import dataclass

from supertopics.report.sentences.answer import answer
from supertopics.report.sentences.gaps import largest_gap
from supertopics.report.sentences.limits import limits
from supertopics.report.sentences.markup import Sentence
from supertopics.report.view import View


@dataclass(frozen=True)
class Opening:
    """The first screen: the answer, what differs by each segment or period, and the limits."""

    answer: Sentence
    gaps: list[Sentence]
    limits: list[Sentence]

    @classmethod
    def of(cls, view: View) -> "Opening":
        """Read from the rows that the page draws."""
        gaps = [largest_gap(breakdown, view.data["target"]) for breakdown in view.breakdowns]
        return cls(answer(view), gaps, limits(view))

    @property
    def sentences(self) -> list[Sentence]:
        """All of them, in the order in which they are read."""
        return [self.answer, *self.gaps, *self.limits]
