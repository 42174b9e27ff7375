"""The commands, each with the flags that the table of options has for it."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer
from typer import Argument, Option

from supertopics.cli import console
from supertopics.core.errors import InputError
from supertopics.core.options import Option as Declared
from supertopics.core.options import options_of, spell
from supertopics.core.terminal import counted
from supertopics.core.version import __version__
from supertopics.jobs.settings import GROUPS, OPTIONS, Settings, split_commas, topic_count

Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A table such as a CSV or XLSX file, a folder or zip of documents, or - for stdin.",
    ),
]
SavedModel = Annotated[
    str, Argument(metavar="MODEL", help="A model.zip, or the folder that holds one.")
]
FitFolder = Annotated[Path, Argument(metavar="DIR", help="The folder that fit wrote.")]
_FITTED = "The file that was fitted, if the folder keeps no texts."
FittedData = Annotated[str | None, Option(help=_FITTED, metavar="FILE")]
OutFolder = Annotated[Path, Option(help="The folder to write.", metavar="DIR", show_default=False)]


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


def _flag(name: str, declared: Declared, heading: str) -> inspect.Parameter:
    help = declared.help
    if get_origin(declared.typed) is list:
        help += " Repeatable."
    if declared.default is not None and declared.typed is not bool:
        help += f" Default: {declared.default}."
    details = Option(
        help=help, metavar=declared.metavar, rich_help_panel=heading, show_default=False
    )
    annotation = Annotated[declared.typed | None, details]  # type: ignore[name-defined]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _parsed(name: str, typed: Any) -> Any:
    parse = OPTIONS[name].parse
    return typed if parse is None else parse(spell(name), typed)


def _update_waves(folder: Path) -> None:
    """The waves that `track` has kept in a folder follow its themes."""
    from supertopics.jobs.tracking.series import update_waves

    update_waves(folder)


app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        console.show(f"supertopics {__version__}")
        raise typer.Exit


@app.callback()
def _supertopics(
    version: Annotated[
        bool, Option("--version", help="Show the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Find which themes in your texts go with a label or a number, and how sure that is."""


@app.command("app")
def serve_app(
    path: Annotated[Path | None, Argument(metavar="PATH", show_default=False)] = None,
    port: Annotated[
        int, Option(help="The port. 0 is any free one.", metavar="N", min=0, max=65535)
    ] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only show the address.")] = False,
) -> None:
    """Read, correct and deliver in the browser. PATH is an output folder or a data file."""
    from supertopics.app import serve

    serve(path, port, browser=not no_browser, show=console.show)


@app.command()
@with_flags
def fit(data: Data, out: OutFolder, **options: Any) -> None:
    """Find themes, test them on held-out rows, and write the model, tables and report."""
    from supertopics.jobs.reviewing import fit_folder

    with console.reporting():
        project = fit_folder(data, out, options)
    console.show_findings(project, out.expanduser())


@app.command()
@with_flags
def predict(
    model: SavedModel,
    data: Data,
    out: Annotated[
        str,
        Option(help="A .csv, .tsv, .xlsx, .json, .jsonl or .parquet file, or -.", metavar="FILE"),
    ],
    passages: Annotated[
        bool, Option("--passages", help="A row for each sentence or clause, and not each text.")
    ] = False,
    mentions: Annotated[
        bool, Option("--mentions", help="A row for each passage and theme, as in mentions.csv.")
    ] = False,
    **options: Any,
) -> None:
    """Score new texts. The text and id columns are those of the fit, unless you name others."""
    from supertopics.jobs.predict import load_text_model, predict_file

    if passages and mentions:
        raise InputError("--passages and --mentions give different tables. Choose one.")
    with console.reporting():
        n_rows = predict_file(
            load_text_model(model),
            data,
            out,
            Settings.of(**options),
            per="passage" if passages else "mention" if mentions else "text",
        )
    if out != "-":
        console.show(f"Predictions for {n_rows:,} row{'s' * (n_rows != 1)}: {out}")


@app.command()
def explain(
    model: SavedModel,
    text: Annotated[
        list[str],
        Argument(metavar="TEXT", help="The text, in quotes. For several text columns, one each."),
    ],
    label: Annotated[
        str | None, Option(help="The label to explain. Default: the likeliest.", metavar="NAME")
    ] = None,
) -> None:
    """Show the topics and words behind one prediction."""
    from supertopics.jobs.predict import load_text_model

    with console.reporting():
        explanation = load_text_model(model).explain(text[0] if len(text) == 1 else text, label)
    console.show(str(explanation))


@app.command()
@with_flags
def report(folder: FitFolder, data: FittedData = None, **options: Any) -> None:
    """Apply your edits of topics.csv and themes.csv to the report, tables and model."""
    from supertopics.jobs.revising import apply_edits

    with console.reporting():
        project = apply_edits(folder, Settings.of(**options).reading, data)
        _update_waves(folder)
    console.show_findings(project, folder)


@app.command()
def sample(
    folder: FitFolder,
    out: Annotated[str, Option(help="A .csv or .xlsx file, or -.", metavar="FILE")],
    rows: Annotated[int, Option(help="How many texts.", metavar="N")] = 200,
    doubtful: Annotated[
        bool, Option("--doubtful", help="Those that teach most. They measure no accuracy.")
    ] = False,
    data: FittedData = None,
) -> None:
    """Write the next unchecked texts, in a fixed random order, to check in a spreadsheet."""
    from supertopics.jobs.revising import write_sample

    with console.reporting():
        n_rows = write_sample(folder, out, rows, data, doubtful=doubtful)
    if out != "-":
        console.show(f"{counted(n_rows, 'text')} to check: {out}")
        console.show("Put their themes right, and give the file to `supertopics correct`.")


@app.command()
@with_flags
def correct(
    folder: FitFolder,
    sheet: Annotated[
        str, Argument(metavar="FILE", help="A table with `themes`, and `id` or `row`.")
    ],
    data: FittedData = None,
    **options: Any,
) -> None:
    """Take each row of FILE as checked, learn from them, and rewrite the folder."""
    from supertopics.jobs.revising import correct_folder

    with console.reporting():
        project = correct_folder(folder, sheet, data, Settings.of(**options).reading)
        _update_waves(folder)
    console.show_findings(project, folder)


@app.command()
def undo(
    folder: FitFolder,
    step: Annotated[
        int | None, Option(help="Which step. Default: the last that stands.", metavar="N")
    ] = None,
    row: Annotated[
        list[int] | None, Option(help="Uncheck this row instead. Repeatable.", metavar="N")
    ] = None,
    listing: Annotated[bool, Option("--list", help="Only show the steps.")] = False,
    data: FittedData = None,
) -> None:
    """Undo an edit or a batch of checks. To redo, undo the step that undid it."""
    from supertopics.jobs import correcting
    from supertopics.jobs.folder import open_folder
    from supertopics.jobs.revising import revise

    with console.reporting():
        if listing:
            project = open_folder(folder)
        else:
            project = revise(folder, lambda own: correcting.undo(own, step, row or ()), data)
            _update_waves(folder)
    steps = correcting.history(project).itertuples(index=False)
    rows = [(str(number), what, "undone" * undone) for number, what, undone in steps]
    console.show_table(["step", "what", ""], rows, right=[0])


@app.command()
def export(
    folder: FitFolder,
    out: Annotated[str, Option(help="A .xlsx, .sav, .csv or .qdc file.", metavar="FILE")],
    data: Annotated[
        str | None, Option(help="The file that was fitted, if it has moved.", metavar="FILE")
    ] = None,
) -> None:
    """Write your data with a 0/1 column per theme, for Excel or SPSS; or the codebook."""
    from supertopics.jobs.exporting import export_folder

    with console.reporting():
        paths = export_folder(folder, out, data)
    console.show(f"Exported: {', '.join(map(str, paths))}")


@app.command()
@with_flags
def track(
    model: SavedModel,
    data: Annotated[
        list[str] | None,
        Argument(metavar="DATA...", help="A file for each wave, oldest first.", show_default=False),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            help="The folder to write. Default: keep the wave in MODEL's folder, for its trend.",
            metavar="DIR",
        ),
    ] = None,
    name: Annotated[
        list[str] | None,
        Option(help="What to call each wave. Default: its file's name.", metavar="NAME"),
    ] = None,
    adopt: Annotated[
        list[str] | None,
        Option(help="Make a proposed subject a theme, in every wave. Repeatable.", metavar="NAME"),
    ] = None,
    fitted: Annotated[str | None, Option("--data", help=_FITTED, metavar="FILE")] = None,
    **options: Any,
) -> None:
    """Code new waves with a model's themes, and show what rose, what fell and what is new."""
    from supertopics.jobs.tracking.series import track_files

    with console.reporting():
        lines = track_files(
            model, data or [], out, names=name or (), adopted=adopt or (), fitted=fitted, **options
        )
    console.show("\n".join(lines))


@app.command()
def name(
    folder: FitFolder,
    llm: Annotated[
        str, Option(help="An OpenAI-compatible address. The key is OPENAI_API_KEY.", metavar="URL")
    ],
    llm_model: Annotated[str, Option(help="The language model to ask there.", metavar="NAME")],
) -> None:
    """Have a language model name and describe the topics. It is sent words and short quotes."""
    from supertopics.jobs.revising import name_folder

    with console.reporting():
        project = name_folder(folder, llm, llm_model)
        _update_waves(folder)
    console.show_names(project.themes, folder)


@app.command()
@with_flags
def compare(
    data: Data,
    out: OutFolder,
    model: Annotated[
        list[str] | None, Option(help="Models to try. Repeat, or use commas.", metavar="NAME")
    ] = None,
    topics: Annotated[
        list[str] | None,
        Option(help="Numbers of topics to try. Repeat, or use commas.", metavar="K"),
    ] = None,
    folds: Annotated[int, Option(help="How many folds.", metavar="N")] = 3,
    **options: Any,
) -> None:
    """Fit several models and numbers of topics on the same folds, and recommend one."""
    counts = [topic_count("--topics", value) for value in split_commas(topics) if value != "auto"]
    options |= {"models": split_commas(model), "topics": counts, "folds": folds}
    from supertopics.jobs import compare as comparison
    from supertopics.jobs.files import COMPARE_FILES, EMBEDDINGS, check_folder

    folder = check_folder(out, COMPARE_FILES, data)
    with console.reporting():
        compared = comparison.compare(data, cache_dir=folder / EMBEDDINGS, **options)
        compared.save(folder)
    console.show_comparison(compared, folder)


@app.command()
def demo(
    out: Annotated[Path, Option(help="The folder to write.", metavar="DIR")] = Path(
        "supertopics-demo"
    ),
) -> None:
    """Analyse made-up reviews, then the State of the Union by era and by year."""
    from supertopics.cli.demo import steps

    with console.reporting():
        for analysis, folder in steps(out, console.show):
            console.show_findings(analysis.project(), folder)
            console.show()
