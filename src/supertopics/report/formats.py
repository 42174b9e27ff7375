"""Numbers and scores as a reader wants them."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

BLANK = "–"
Format = Callable[[float | None], str]
# A column such as "stars" or "days" is its own unit. One such as "happiness" or "nps" isn't.
_PLURAL = re.compile(r"[A-Za-z][a-z]{2,}(?<![isua])s")
# Any longer name, such as a survey's question, is given once, and not with every figure.
_SHORT_NAME = 20


def fixed(value: float | None, decimals: int = 2, *, signed: bool = False) -> str:
    """To so many decimals, with a true minus sign."""
    if value is None:
        return BLANK
    rounded = round(value, decimals)
    sign = "−" if rounded < 0 else "+" if signed and rounded > 0 else ""
    # Four digits go without a comma, since they may be a year.
    return f"{sign}{abs(rounded):{',' if abs(rounded) >= 10_000 else ''}.{decimals}f}"


def number(value: float | None, digits: int = 3, *, signed: bool = False) -> str:
    """To `digits` significant digits, or more before the decimal point."""
    if not value:
        return fixed(value, 0)
    magnitude = math.floor(math.log10(abs(value)))
    if not -7 < magnitude < 13:
        return f"{value:{'+' if signed else ''}.{digits - 1}e}".replace("-", "−")
    return fixed(value, max(digits - 1 - magnitude, 0), signed=signed)


def decimals_for(size: float) -> int:
    """How many decimals show a difference of `size` to two digits."""
    return min(max(1 - math.floor(math.log10(size)), 0), 12) if size > 0 else 2


def percent(share: float | None, decimals: int = 0) -> str:
    """A share that is not quite 0 or 1 is never rounded to it."""
    if share is None:
        return BLANK
    least = 10.0**-decimals
    if 0 < 100 * share < least / 2:
        return f"<{fixed(least, decimals)}%"
    if 0 < 100 * (1 - share) <= least / 2:
        return f">{fixed(100 - least, decimals)}%"
    return f"{fixed(100 * share, decimals)}%"


def count(n: int, noun: str = "") -> str:
    """A whole number, and its noun in the singular or the plural."""
    return f"{n:,} {noun}{'' if n == 1 or not noun else 's'}".strip()


def setting(value: object) -> str:
    """An option's value on one line; empty if it was not set."""
    if isinstance(value, list):
        return ", ".join(map(setting, value))
    return f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)


def cell(value: object) -> str:
    """A row's target: a number, a label or several."""
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    return (
        (f"{value:.0f}" if value.is_integer() else number(value))
        if isinstance(value, float)
        else str(value)
    )


def shorten(text: str, length: int) -> str:
    """At most `length` characters, with an ellipsis where some were cut."""
    return text if len(text) <= length else text[: length - 1].rstrip(" ,") + "…"


def shorten_apart(texts: list[str], length: int) -> list[str]:
    """Texts that would look alike once shortened lose their middle, and keep their end."""
    short, half = [shorten(text, length) for text in texts], length // 2
    return [
        cut if cut == text or short.count(cut) == 1 else shorten(text, half) + text[-half:]
        for text, cut in zip(texts, short, strict=True)
    ]


def slug(name: str) -> str:
    """Words as a file's name."""
    return "-".join(re.findall(r"[^\W_]+", name.lower()))[:80].strip("-")


def direction(size: float | None, *, clear: bool | None) -> str:
    """The CSS class of a difference that is neither good nor bad."""
    return "neutral" if size is None or not clear else "higher" if size > 0 else "lower"


@dataclass(frozen=True)
class Measure:
    """The outcome in words. `unit` is as in `Outcome`, and `better` is "high", "low" or None."""

    name: str = ""
    unit: str = ""
    better: str | None = None

    @property
    def units(self) -> str:
        """Such as "stars", "points of NPS" or "units of price"."""
        unit = self.unit or "units"
        if " of " in unit or len(self.name) > _SHORT_NAME:
            return unit
        return self.name.lower() if _PLURAL.fullmatch(self.name) else f"{unit} of {self.name}"

    def amount(self, digits: str, *, brief: bool = False) -> str:
        """Such as "6 points of NPS" or, if `brief`, "6 points"."""
        noun, of, name = self.units.partition(" of ")
        noun = noun.removesuffix("s") if digits.lstrip("+−") == "1" else noun
        return f"{digits} {noun}" + (of + name) * (not brief)

    def is_good(self, size: float) -> bool | None:
        """Of a difference; None if it isn't known which end is good."""
        return None if self.better is None else (size > 0) == (self.better == "high")

    def colour(self, size: float | None, *, clear: bool | None) -> str:
        """The CSS class of a difference."""
        if size is None or not clear or self.better is None:
            return direction(size, clear=clear)
        return "good" if self.is_good(size) else "bad"

    def way(self, size: float) -> str:
        """The adjective for a difference. Where low is good, "higher" would mislead."""
        if self.better == "low":
            return "better" if self.is_good(size) else "worse"
        return "higher" if size > 0 else "lower"


@dataclass(frozen=True)
class Units:
    """How the outcome is written: in its column's own units or, for a label, as a share."""

    decimals: int
    of_shares: bool
    measure: Measure = Measure()

    @classmethod
    def showing(
        cls, sizes: Iterable[float | None], *, of_shares: bool, measure: Measure | None = None
    ) -> "Units":
        """With the decimals that show the largest of `sizes` to two digits."""
        largest = max((abs(size) for size in sizes if size is not None), default=0)
        decimals = decimals_for(largest * (100 if of_shares else 1))
        return cls(decimals, of_shares, measure or Measure())

    @property
    def scale(self) -> int:
        """From the data's values to those that are written."""
        return 100 if self.of_shares else 1

    def plain(self, value: float | None, *, signed: bool = False) -> str:
        """A difference, without its unit."""
        return fixed(None if value is None else value * self.scale, self.decimals, signed=signed)

    def signed(self, value: float | None) -> str:
        """A difference with its sign, for a table."""
        return self.plain(value, signed=True)

    def size(self, value: float, *, brief: bool = False, signed: bool = False) -> str:
        """A difference with its unit, for a sentence."""
        value = value if signed else abs(value)
        digits = self.plain(value, signed=signed)
        # A clear difference is never written as 0.
        digits = digits if digits.strip("0.") else number(value * self.scale, 1, signed=signed)
        if self.of_shares:
            return Measure(unit="points").amount(digits, brief=True)
        return self.measure.amount(digits, brief=brief)

    def level(self, value: float | None) -> str:
        """A mean."""
        return percent(value, self.decimals) if self.of_shares else self.plain(value)

    def interval(self, low: float | None, high: float | None) -> str:
        """Empty where there is none. One that excludes zero never seems to reach it."""
        if low is None or high is None:
            return ""
        ends = [self.plain(low), self.plain(high)]
        if low * high > 0:
            pairs = zip(ends, (low, high), strict=True)
            ends = [
                text if text.strip("0.") else number(end * self.scale, 1) for text, end in pairs
            ]
        return " to ".join(ends)


def share_of_texts(share: float | None) -> str:
    """Whole percents, but a decimal where the share is small."""
    return percent(share, 1 if share is not None and 0 < share < 0.0995 else 0)


@dataclass(frozen=True)
class Score:
    """How the page names, writes and explains a score.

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


class _Wordings(dict[str, Score]):
    """The score of a new kind of target goes by its own name until it has an entry."""

    def __missing__(self, name: str) -> Score:
        success = "predict{s} {target} with a score ({noun}) of {value}"
        return Score(name, name, number, "", plain_noun=name, plain=number, success=success)


_TENTHS = partial(percent, decimals=1)
SCORES = _Wordings(
    accuracy=Score(
        "Accuracy",
        "accuracy",
        _TENTHS,
        "Accuracy is the share of texts that get the right label.",
        plain_noun="the share of right answers",
        plain=_TENTHS,
        success="predict{s} {target} correctly {value} of the time; always {guess} gets {trivial}",
        in_points=True,
    ),
    micro_f1=Score(
        "Micro-F1",
        "micro-F1",
        fixed,
        "Micro-F1 runs from 0 to 1, and counts every use of a label alike.",
        plain_noun="the score (micro-F1)",
        success=(
            "find{s} {target} with a score (micro-F1) of {value} out of 1; always {guess} "
            "gets {trivial}"
        ),
    ),
    r2=Score(
        "R²",
        "R²",
        fixed,
        "R² is 1 for perfect predictions and 0 for no help.",
        plain_noun="the share of variation explained",
        plain=percent,
        success="explain{s} {value} of the variation in {target}",
        nothing="explain{s} none of the variation in {target} in {texts}",
    ),
    macro_f1=Score(
        "Macro-F1",
        "macro-F1",
        fixed,
        "Macro-F1 runs from 0 to 1, and counts rare labels as much as common ones.",
    ),
    rmse=Score("RMSE", "RMSE", number, "RMSE is a typical error, in the target’s units."),
)
