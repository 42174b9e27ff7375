"""The options of an analysis, checked once before any work starts."""

import difflib
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from supertopics.core.errors import InputError, import_extra
from supertopics.models.base import TopicModel
from supertopics.models.catalogue import ESTIMATORS
from supertopics.models.checks import check_choice, check_topics, check_whole_number
from supertopics.tables import ReadOptions
from supertopics.text import Vectorizer

MODELS = ("auto", *dict.fromkeys(name for _, name in ESTIMATORS.values()))


@dataclass(frozen=True)
class Settings:
    """`analyze` describes the fields."""

    text: Any = None
    target: Any = None
    task: str = "auto"
    model: str | TopicModel = "auto"
    topics: int | str | None = None
    id: Any = None
    holdout: float = 0.2
    group: Any = None
    time: Any = None
    control: Any = None
    shards: int | None = None
    combine: str = "simple"
    jobs: int | None = None
    scheduler: Any = None
    seed: int = 0
    quotes: bool = True
    word_vectors: Any = None
    checkpoint_dir: Any = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    # The parameters of the Vectorizer.
    counting: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, **options: Any) -> "Settings":
        """From flat options, which include those of `ReadOptions` and of `Vectorizer`."""
        own = {entry.name for entry in fields(cls)} - {"reading", "counting"}
        reading, counting = {entry.name for entry in fields(ReadOptions)}, Vectorizer().get_params()
        known = own | reading | set(counting)
        if unknown := sorted(set(options) - known):
            close = difflib.get_close_matches(unknown[0], known, n=1)
            hint = (
                f"Did you mean {close[0]!r}?"
                if close
                else f"There are: {', '.join(sorted(known))}."
            )
            raise InputError(f"There is no option {unknown[0]!r}. {hint}")
        return cls(
            **{name: value for name, value in options.items() if name in own},
            reading=ReadOptions(**{name: options[name] for name in reading & set(options)}),
            counting={name: options[name] for name in counting if name in options},
        )

    def __post_init__(self) -> None:
        check_choice("--task", self.task, ("auto", "class", "number", "multilabel"))
        if not isinstance(self.model, TopicModel):
            check_choice("--model", self.model, MODELS)
            if self.model not in ("auto", "slda"):
                import_extra("torch", extra="neural", needed_for=f"--model {self.model}")
        if self.topics != "auto":
            check_topics("--topics", self.topics)
        if not isinstance(self.holdout, Real) or not 0 <= self.holdout < 1:
            raise InputError(
                f"--holdout must be a share of at least 0 and below 1; got {self.holdout!r}."
            )
        check_whole_number("--shards", self.shards, or_none=True)
        check_choice("--combine", self.combine, ("simple", "weighted", "naive"))
        if self.jobs != -1:
            check_whole_number("--jobs", self.jobs, or_none=True)
        check_whole_number("--seed", self.seed, low=0)
        if self.seed >= 2**31:
            raise InputError(f"--seed must be below {2**31}; got {self.seed}.")
