"""From what is typed after a flag to the value that Python takes."""

from pathlib import Path

from supertopics.core.errors import InputError


def topic_count(flag: str, typed: str) -> int | str:
    if typed == "auto":
        return typed
    if not typed.strip().isdecimal():
        raise InputError(f"{flag} must be a whole number, or auto; got {typed!r}.")
    return int(typed)


def frequency(flag: str, typed: str) -> float:
    try:
        if typed.endswith("%"):
            return float(typed[:-1]) / 100
        return int(typed) if typed.isdecimal() else float(typed)
    except ValueError:
        raise InputError(
            f"{flag} must be a number of documents such as 5, or a share such as 0.02 or 2%; "
            f"got {typed!r}."
        ) from None


def stop_words(flag: str, typed: str) -> list[str] | str | None:
    special = {"auto": "auto", "none": None}
    return special[typed.lower()] if typed.lower() in special else _words_in(Path(typed))


def files_or_words(flag: str, typed: list[str]) -> list[str]:
    words = []
    for entry in typed:
        is_file = entry.lower().endswith((".txt", ".csv")) or Path(entry).is_file()
        words += _words_in(Path(entry)) if is_file and "," not in entry else split_commas([entry])
    return words


def split_commas(values: list[str] | None) -> list[str]:
    return [part.strip() for value in values or () for part in value.split(",") if part.strip()]


def _words_in(path: Path) -> list[str]:
    """One on a line, or with commas between."""
    from supertopics.tables import read_lines

    return split_commas(read_lines(path))
