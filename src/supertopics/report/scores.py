"""How the page names, writes and explains each score."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from supertopics.report.formats import fixed, number, percent

Format = Callable[[float | None], str]


@dataclass(frozen=True)
class Score:
    """
    Attributes
    ----------
    title, noun : its name above a column, and within a sentence
    written : its value in a table
    meaning : a sentence for readers who don't know it
    plain_noun, plain : its name and value on the first screen, which avoids terms of art
    success : what follows "the model" where it beats guessing; `{s}` ends a singular verb
    nothing : the same for a score of 0 or less, if that has a meaning of its own
    in_points : whether a difference of two is written in hundredths
    """

    title: str
    noun: str
    written: Format
    meaning: str
    plain_noun: str = ""
    plain: Format = fixed
    success: str = ""
    nothing: str = ""
    in_points: bool = False

    def named(self, value: float) -> str:
        """The name and the value, kept on one line."""
        return f"{self.noun}\N{NO-BREAK SPACE}{self.written(value)}"

    def lead(self, value: float) -> str:
        """A difference between two values, without `unit`."""
        return (
            fixed(100 * value, 1, signed=True) if self.in_points else fixed(value, 3, signed=True)
        )

    @property
    def unit(self) -> str:
        """What follows a difference."""
        return " points" if self.in_points else ""


_TENTHS = partial(percent, decimals=1)
SCORES = {
    "accuracy": Score(
        "Accuracy",
        "accuracy",
        _TENTHS,
        "Accuracy is the share of texts that get the right label.",
        plain_noun="the share of right answers",
        plain=_TENTHS,
        success=(
            "predict{s} {target} correctly {value} of the time{alone}; always {guess} gets "
            "{trivial}"
        ),
        in_points=True,
    ),
    "micro_f1": Score(
        "Micro-F1",
        "micro-F1",
        fixed,
        "Micro-F1 runs from 0 to 1, and counts every use of a label alike.",
        plain_noun="the score (micro-F1)",
        success=(
            "find{s} {target} with a score (micro-F1) of {value} out of 1{alone}; always {guess} "
            "gets {trivial}"
        ),
    ),
    "r2": Score(
        "R²",
        "R²",
        fixed,
        "R² is 1 for perfect predictions and 0 for no help.",
        plain_noun="the share of variation explained",
        plain=lambda value: percent(None if value is None else max(value, 0)),
        success="explain{s} {value} of the variation in {target}{alone}",
        nothing="explain{s} none of the variation in {target} in {texts}",
    ),
    "macro_f1": Score(
        "Macro-F1",
        "macro-F1",
        fixed,
        "Macro-F1 runs from 0 to 1, and counts rare labels as much as common ones.",
    ),
    "rmse": Score("RMSE", "RMSE", number, "RMSE is a typical error, in the target’s units."),
}
