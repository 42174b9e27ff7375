"""The table of options. The flags, `analyze`'s arguments and their checks all derive from it."""

import difflib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, TypeVar

from supertopics.core.errors import InputError, MissingExtraError
from supertopics.core.options import Option, ReadOptions, option, options_of, spell
from supertopics.models.checks import check_choice, check_topics, check_whole_number
from supertopics.models.registry import MODELS

# From what is typed after a flag to the value that Python takes.


def topic_count(flag: str, typed: str) -> int | str:
    if typed == "auto":
        return typed
    if not typed.strip().isdecimal():
        raise InputError(f"{flag} must be a whole number, or auto; got {typed!r}.")
    return int(typed)


def _frequency(flag: str, typed: str) -> float:
    try:
        if typed.endswith("%"):
            return float(typed[:-1]) / 100
        return int(typed) if typed.isdecimal() else float(typed)
    except ValueError:
        raise InputError(
            f"{flag} must be a number of documents such as 5, or a share such as 0.02 or 2%; "
            f"got {typed!r}."
        ) from None


def _stop_words(flag: str, typed: str) -> list[str] | str | None:
    special = {"auto": "auto", "none": None}
    return special[typed.lower()] if typed.lower() in special else _words_in(Path(typed))


def _files_or_words(flag: str, typed: list[str]) -> list[str]:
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


_FIT, _ANY_READER = ("fit",), ("fit", "compare", "predict", "track")
Function = TypeVar("Function", bound=Callable[..., Any])


def _check_task(name: str, value: Any) -> None:
    from supertopics.core.targets import KINDS

    check_choice(name, value, ("auto", *KINDS))


def _check_better(name: str, value: Any) -> None:
    if value is not None:
        check_choice(name, value, ("low", "high"))


def _check_model(name: str, value: Any) -> None:
    from supertopics.models.base import TopicModel

    if not isinstance(value, TopicModel):
        check_choice(name, value, ("auto", *MODELS))
        if value != "auto" and (obstacle := MODELS[value].obstacle()):
            raise MissingExtraError(f"{obstacle}. {MODELS[value].remedy()}")


def _check_topics(name: str, value: Any) -> None:
    check_topics(name, None if value == "auto" else value)


def _check_share(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise InputError(f"{name} must be a share of at least 0 and below 1; got {value!r}.")


def _check_jobs(name: str, value: Any) -> None:
    check_whole_number(name, None if value == -1 else value, or_none=True)


def _check_seed(name: str, value: Any) -> None:
    check_whole_number(name, value, low=0)
    if value >= 2**31:
        raise InputError(f"{name} must be below {2**31}; got {value}.")


@dataclass(frozen=True)
class ModelOptions:
    """Fitting the model. Each sets the estimator's `parameter`, where it has that."""

    topics: int | str | None = option(
        "How many, or auto to try several. Default: by the corpus's size.",
        "K",
        commands=_FIT,
        check=_check_topics,
        parse=topic_count,
        parameter="n_topics",
    )
    encoder: Any = option(
        "The sentence encoder of the passage model: a hub name or a folder.", "NAME"
    )
    codebook: Any = option(
        "A table of theme, description and parent. The other topics are discovered.", "FILE"
    )
    word_vectors: Any = option("A GloVe or word2vec text file, for the neural models.", "FILE")
    shards: int | None = option(
        "Parts that parallel sLDA divides the documents into.",
        "M",
        typed=int,
        check=partial(check_whole_number, or_none=True),
        parameter="n_shards",
    )
    combine: str = option(
        "How sLDA's shards are averaged: simple, weighted or naive.",
        "HOW",
        default="simple",
        check=partial(check_choice, allowed=("simple", "weighted", "naive")),
    )
    jobs: int | None = option(
        "Threads. Default: one for each core.",
        "N",
        typed=int,
        check=_check_jobs,
        parameter="n_jobs",
    )
    scheduler: Any = option("A Dask scheduler to work on.", "ADDRESS")
    checkpoint_dir: Any = option(
        "A folder from which an interrupted fit resumes.", typed=None, commands=_FIT
    )
    cache_dir: Any = option("A folder that keeps the texts' embeddings for a rerun.", typed=None)

    def given(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        values = {name: getattr(self, name) for name in options_of(self)}
        return {
            name: value
            for name, value in values.items()
            if value is not None and not (isinstance(value, str) and value == OPTIONS[name].default)
        }


@dataclass(frozen=True)
class WordOptions:
    """Counting words. These are the parameters of `Vectorizer`."""

    language: str = option("A name or code, or auto to detect it.", "NAME", default="auto")
    stop_words: Any = option(
        "Words to use in place of the stop list: a file, or none.",
        "FILE",
        default="auto",
        parse=_stop_words,
    )
    extra_stop_words: Any = option(
        "More words to leave out: a file, or words with commas between.",
        "WORDS",
        typed=list[str],
        parse=_files_or_words,
    )
    phrases: str = option("auto, none or adjective-noun.", "KIND", default="auto")
    max_words: int | None = option("The vocabulary's size. Default: 10000.", "N", typed=int)
    min_df: float | None = option(
        "Keep terms in at least N documents, or a share such as 0.02.",
        "N",
        parse=_frequency,
    )
    max_df: float | None = option(
        "Keep terms in at most N documents, or a share such as 0.5.",
        "N",
        parse=_frequency,
    )
    keep_boilerplate: bool = option(
        "Whether repeated footers, prefixes, handles and placeholders count as words.",
        typed=bool,
        default=False,
    )
    vocabulary: Any = option("Count exactly these terms. Ready counts need it.", typed=None)


@dataclass(frozen=True)
class Settings:
    """The analysis."""

    text: Any = option(
        "The column of texts, by name or position. Several are joined.",
        "COL",
        typed=list[str],
        commands=_ANY_READER,
    )
    target: Any = option(
        "The column of labels or numbers, or several 0/1 columns.",
        "COL",
        typed=list[str],
        commands=("fit", "compare", "track"),
    )
    task: str = option(
        "auto, class, number, nps or multilabel.", "TASK", default="auto", check=_check_task
    )
    better: str | None = option(
        "Which end of the target is good: low or high. Default: read from the sentiments.",
        "END",
        commands=_FIT,
        check=_check_better,
    )
    weight: Any = option(
        "The column of survey weights, for every share, mean, score and effect.",
        "COL",
        commands=("fit", "compare", "track"),
    )
    model: Any = option(
        f"auto, {', '.join(MODELS)}.", "NAME", default="auto", commands=_FIT, check=_check_model
    )
    id: Any = option(
        "A column to carry to the outputs.", "COL", commands=("fit", "predict", "track")
    )
    holdout: float = option(
        "The share of labelled rows kept for evaluation.",
        "F",
        typed=float,
        default=0.2,
        commands=_FIT,
        check=_check_share,
    )
    group: Any = option("Hold out whole groups of this column.", "COL")
    time: Any = option("Hold out the latest rows by this column.", "COL")
    control: Any = option(
        "Estimate effects given these columns.", "COL", typed=list[str], commands=_FIT
    )
    segment: Any = option(
        "Compare the themes between the groups of these columns.",
        "COL",
        typed=list[str],
        commands=_FIT,
    )
    parent: Any = option(
        "The columns of each label's broader categories, nearest first.", "COL", typed=list[str]
    )
    seed: int = option(
        "The same seed gives the same result.", "N", typed=int, default=0, check=_check_seed
    )
    quotes: bool = option(
        "Whether the outputs quote documents.", typed=bool, default=True, commands=("fit", "track")
    )
    refit: bool = option(
        "Whether a second fit tests the themes' stability. It nearly doubles the training.",
        typed=bool,
        default=True,
        commands=_FIT,
    )
    fitting: ModelOptions = field(default_factory=ModelOptions)
    counting: WordOptions = field(default_factory=WordOptions)
    reading: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def for_command(cls, command: str, options: Mapping[str, Any]) -> "Settings":
        for name in options:
            if name in OPTIONS and command not in OPTIONS[name].commands:
                raise InputError(f"{command} has no option {name!r}.")
        return cls.of(**options)

    @classmethod
    def of(cls, **options: Any) -> "Settings":
        """From flat options, which are checked before any work starts."""
        for name, value in options.items():
            if name not in OPTIONS:
                raise InputError(f"There is no option {name!r}. {_hint(name)}")
            if (check := OPTIONS[name].check) is not None:
                check(spell(name).removesuffix("="), value)

        def own(group: type) -> dict[str, Any]:
            return {name: options[name] for name in options_of(group) if name in options}

        return cls(
            **own(cls),
            fitting=ModelOptions(**own(ModelOptions)),
            counting=WordOptions(**own(WordOptions)),
            reading=ReadOptions(**own(ReadOptions)),
        )


# Each group's docstring starts with its heading in `--help`.
GROUPS = (Settings, ModelOptions, WordOptions, ReadOptions)
OPTIONS: Mapping[str, Option] = {k: v for group in GROUPS for k, v in options_of(group).items()}


def taking_options(command: str) -> Callable[[Function], Function]:
    """Spell out a function's `**options` in its signature and its docstring."""

    def spell_out(function: Function) -> Function:
        signature = inspect.signature(function)
        *own, _ = signature.parameters.values()
        taken = {
            name: declared
            for name, declared in OPTIONS.items()
            if command in declared.commands and name not in signature.parameters
        }
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=declared.default)
            for name, declared in taken.items()
        ]
        function.__dict__["__signature__"] = signature.replace(parameters=[*own, *added])
        lines = "\n    ".join(f"{name} : {declared.help}" for name, declared in taken.items())
        function.__doc__ = (function.__doc__ or "").replace("{options}", lines)
        return function

    return spell_out


def _hint(name: str) -> str:
    close = difflib.get_close_matches(name, OPTIONS, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"There are: {', '.join(sorted(OPTIONS))}."
