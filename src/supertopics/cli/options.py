"""The options that several commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from supertopics.core.errors import InputError

_FILES, _WORDS, _PARALLEL = "Reading the file", "Counting words", "Parallel sLDA"


def _option(help: str, metavar: str | None = None, panel: str | None = None) -> Any:
    return Option(help=help, metavar=metavar, rich_help_panel=panel, show_default=False)


Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A CSV, XLSX, JSON or Parquet file, a folder or zip of text files, or - for stdin.",
    ),
]
SavedModel = Annotated[
    str, Argument(metavar="MODEL", help="A model.zip, or the folder that holds one.")
]
OutFolder = Annotated[Path, _option("The folder to write.", "DIR")]
Text = Annotated[
    list[str] | None,
    _option("The column of texts, by name or position. Repeat to join several.", "COL"),
]
Target = Annotated[
    list[str] | None,
    _option("The column of labels or numbers. Repeat for several 0/1 columns.", "COL"),
]
Task = Annotated[str, _option("auto (the default), class, number or multilabel.", "TASK")]
Id = Annotated[str | None, _option("A column to carry to the outputs.", "COL")]
Group = Annotated[str | None, _option("Hold out whole groups of this column.", "COL")]
Time = Annotated[str | None, _option("Hold out the latest rows by this column.", "COL")]
Seed = Annotated[int, _option("The same seed gives the same files. Default: 0.", "N")]

Shards = Annotated[int | None, _option("Parts to divide the documents into.", "M", _PARALLEL)]
Combine = Annotated[str, _option("simple (the default), weighted or naive.", "HOW", _PARALLEL)]
Jobs = Annotated[int | None, _option("Threads. Default: one for each core.", "N", _PARALLEL)]
Scheduler = Annotated[str | None, _option("A Dask scheduler to fit on.", "ADDRESS", _PARALLEL)]

Language = Annotated[str, _option("A name or code. Default: detect it.", "NAME", _WORDS)]
StopWords = Annotated[
    str | None,
    _option("A file of words to use in place of the stop list, or none.", "FILE", _WORDS),
]
ExtraStopWords = Annotated[
    list[str] | None,
    _option("More words to leave out: a file, or words with commas between.", "WORDS", _WORDS),
]
Phrases = Annotated[str, _option("auto (the default), none or adjective-noun.", "KIND", _WORDS)]
MaxWords = Annotated[int | None, _option("The vocabulary's size. Default: 10000.", "N", _WORDS)]
MinDf = Annotated[
    str | None, _option("Keep terms in at least N documents, or a share such as 0.02.", "N", _WORDS)
]
MaxDf = Annotated[
    str | None, _option("Keep terms in at most N documents, or a share such as 0.5.", "N", _WORDS)
]

Encoding = Annotated[str | None, _option("Such as utf-8 or cp1252.", "NAME", _FILES)]
Delimiter = Annotated[str | None, _option("One character, or tab.", "CHAR", _FILES)]
Quote = Annotated[str | None, _option("One character, or none.", "CHAR", _FILES)]
Header = Annotated[int | None, _option("The line of the column names; 0 for none.", "LINE", _FILES)]
Sheet = Annotated[str | None, _option("A workbook's sheet, by name or position.", "NAME", _FILES)]
Decimal = Annotated[str | None, _option("The decimal mark: . or ,", "CHAR", _FILES)]
DateOrder = Annotated[str | None, _option("dmy, mdy or ymd.", "ORDER", _FILES)]
LabelSeparator = Annotated[
    str | None, _option("What separates several labels in a cell. Default: |", "CHAR", _FILES)
]
TextFiles = Annotated[bool | None, _option("Whether the text column names files.", None, _FILES)]


def for_python(parsed: Mapping[str, Any], *without: str) -> dict[str, Any]:
    """A command's parameters as the options of `analyze`."""
    options = {name: value for name, value in parsed.items() if name not in without}
    for name in ("min_df", "max_df"):
        options[name] = _frequency(name, options[name])
    listed = options["stop_words"]
    special = {None: "auto", "auto": "auto", "none": None}
    options["stop_words"] = special[listed] if listed in special else _words_in(Path(listed))
    options["extra_stop_words"] = [
        word for entry in options["extra_stop_words"] or () for word in _file_or_words(entry)
    ] or None
    return options


def topic_count(value: str | None) -> int | str | None:
    if value is None or value == "auto":
        return value
    if not value.strip().isdecimal():
        raise InputError(f"--topics must be a whole number, or auto; got {value!r}.")
    return int(value)


def split_commas(values: list[str] | None) -> list[str]:
    return [part.strip() for value in values or () for part in value.split(",") if part.strip()]


def _frequency(name: str, value: str | None) -> float | None:
    if value is None:
        return None
    try:
        if value.endswith("%"):
            return float(value[:-1]) / 100
        return int(value) if value.isdecimal() else float(value)
    except ValueError:
        raise InputError(
            f"--{name.replace('_', '-')} must be a number of documents such as 5, or a share such "
            f"as 0.02 or 2%; got {value!r}."
        ) from None


def _file_or_words(entry: str) -> list[str]:
    if "," not in entry and (entry.lower().endswith((".txt", ".csv")) or Path(entry).is_file()):
        return _words_in(Path(entry))
    return split_commas([entry])


def _words_in(path: Path) -> list[str]:
    """One on a line, or with commas between, in any usual encoding."""
    from supertopics.tables.charsets import detect_charset
    from supertopics.tables.streams import Stream

    stream = Stream.of_file(path.expanduser())
    return split_commas(list(detect_charset(stream, None).lines(stream)))
