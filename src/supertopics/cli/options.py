"""Give a command the flags that the table of options has for it."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer

from supertopics.core.options import Option, options_of, spell
from supertopics.jobs.settings import GROUPS, OPTIONS

Data = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A table such as a CSV or XLSX file, a folder or zip of documents, or - for stdin.",
    ),
]
SavedModel = Annotated[
    str, typer.Argument(metavar="MODEL", help="A model.zip, or the folder that holds one.")
]
FitFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The folder that fit wrote.")]
OutFolder = Annotated[
    Path, typer.Option(help="The folder to write.", metavar="DIR", show_default=False)
]


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """The command's `**options` gets those that were given, as `analyze` takes them."""
    *own, _ = inspect.signature(command).parameters.values()
    flags = {
        name: _flag(name, declared, heading=(group.__doc__ or "").partition(".")[0])
        for group in GROUPS
        for name, declared in options_of(group).items()
        if command.__name__ in declared.commands and declared.typed is not None
    }

    @wraps(command)
    def parsing(**typed: Any) -> None:
        given = {name: typed.pop(name) for name in flags}
        options = {k: _parsed(k, value) for k, value in given.items() if value not in (None, [])}
        command(**typed, **options)

    parameters = [*own, *flags.values()]
    parsing.__dict__["__signature__"] = inspect.Signature(parameters)
    parsing.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return parsing


def _flag(name: str, declared: Option, heading: str) -> inspect.Parameter:
    help = declared.help
    if get_origin(declared.typed) is list:
        help += " Repeatable."
    if declared.default is not None and declared.typed is not bool:
        help += f" Default: {declared.default}."
    details = typer.Option(
        help=help, metavar=declared.metavar, rich_help_panel=heading, show_default=False
    )
    annotation = Annotated[declared.typed | None, details]  # type: ignore[name-defined]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _parsed(name: str, typed: Any) -> Any:
    parse = OPTIONS[name].parse
    return typed if parse is None else parse(spell(name), typed)
