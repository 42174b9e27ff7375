"""Numbers as a reader wants them."""

import math

BLANK = "–"
SCORE_NAMES = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro-F1",
    "micro_f1": "Micro-F1",
    "r2": "R²",
    "rmse": "RMSE",
}


def fixed(value: float | None, decimals: int = 2, *, signed: bool = False) -> str:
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


def score(value: float | None, name: str) -> str:
    if name == "accuracy":
        return percent(value, 1)
    return number(value) if name == "rmse" else fixed(value, 2)


def in_a_sentence(name: str) -> str:
    return SCORE_NAMES[name] if name == "r2" else name.replace("_f1", "-F1")


def named_score(value: float, name: str) -> str:
    return f"{in_a_sentence(name)}\N{NO-BREAK SPACE}{score(value, name)}"


def lead(value: float | None, name: str) -> str:
    """A difference between two scores; for accuracy, in points."""
    if value is not None and name == "accuracy":
        return fixed(100 * value, 1, signed=True)
    return fixed(value, 3, signed=True)


def count(n: int, noun: str = "") -> str:
    return f"{n:,} {noun}{'' if n == 1 or not noun else 's'}".strip()


def setting(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(setting, value))
    return f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip(" ,") + "…"


def shorten_apart(texts: list[str], length: int) -> list[str]:
    """Texts that would look alike once shortened lose their middle, and keep their end."""
    short, half = [shorten(text, length) for text in texts], length // 2
    return [
        cut if cut == text or short.count(cut) == 1 else shorten(text, half) + text[-half:]
        for text, cut in zip(texts, short, strict=True)
    ]
