"""The commands."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from supertopics.cli import console, results
from supertopics.cli import options as o
from supertopics.core.version import __version__
from supertopics.jobs.settings import Settings
from supertopics.jobs.typed_values import split_commas, topic_count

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


@app.command()
@o.with_flags
def fit(data: o.Data, out: o.OutFolder, **options: Any) -> None:
    """Find themes, test them on held-out rows, and write the model, tables and report."""
    from supertopics.jobs.analyze import analyze
    from supertopics.jobs.checkpoints import checkpoints_in
    from supertopics.jobs.folder import EMBEDDINGS, FIT_FILES, check_folder
    from supertopics.jobs.saved_run import without_examples

    folder = check_folder(out, FIT_FILES, data)
    with console.reporting(), ExitStack() as stack:
        if options.get("quotes", True):  # Unfinished work is as private as the texts.
            options["checkpoint_dir"] = stack.enter_context(checkpoints_in(folder, data, options))
            options["cache_dir"] = folder / EMBEDDINGS
        else:
            without_examples(folder)  # What would stop the saving stops the fit first.
        analysis = analyze(data, **options)
        analysis.save(folder)
    results.show_outputs(analysis.outputs(), folder)


@app.command()
@o.with_flags
def predict(
    model: o.SavedModel,
    data: o.Data,
    out: Annotated[
        str,
        Option(help="A .csv, .tsv, .xlsx, .json, .jsonl or .parquet file, or -.", metavar="FILE"),
    ],
    passages: Annotated[
        bool, Option("--passages", help="A row for each sentence or clause, and not each text.")
    ] = False,
    **options: Any,
) -> None:
    """Score new texts. The text and id columns are those of the fit, unless you name others."""
    from supertopics.jobs.predict import load_text_model, predict_file

    with console.reporting():
        n_rows = predict_file(
            load_text_model(model), data, out, Settings.of(**options), passages=passages
        )
    if out != "-":
        console.show(f"Predictions for {n_rows:,} row{'s' * (n_rows != 1)}: {out}")


@app.command()
def explain(
    model: o.SavedModel,
    text: Annotated[str, Argument(metavar="TEXT", help="The text, in quotes.")],
    label: Annotated[
        str | None, Option(help="The label to explain. Default: the likeliest.", metavar="NAME")
    ] = None,
) -> None:
    """Show the topics and words behind one prediction."""
    from supertopics.jobs.predict import load_text_model

    with console.reporting():
        explanation = load_text_model(model).explain(text, label)
    console.show(str(explanation))


@app.command()
@o.with_flags
def report(folder: o.FitFolder, **options: Any) -> None:
    """Apply the names, themes and deleted rows of topics.csv to the report, tables and model."""
    from supertopics.jobs.saved_run import apply_edits

    with console.reporting():
        outputs = apply_edits(folder, Settings.of(**options).reading)
    results.show_outputs(outputs, folder)


@app.command()
@o.with_flags
def track(model: o.SavedModel, data: o.Data, out: o.OutFolder, **options: Any) -> None:
    """Code a new wave with a model's themes, and show what rose, what fell and what is new."""
    from supertopics.jobs.predict import load_text_model
    from supertopics.jobs.tracking.result import check_track_folder

    folder = check_track_folder(out, data)
    with console.reporting():
        tracking = load_text_model(model).track(data, **options)
        tracking.save(folder)
    console.show(str(tracking))
    console.show(f"Report: {folder / 'report.html'}")


@app.command()
def name(
    folder: o.FitFolder,
    llm: Annotated[
        str, Option(help="An OpenAI-compatible address. The key is OPENAI_API_KEY.", metavar="URL")
    ],
    llm_model: Annotated[str, Option(help="The language model to ask there.", metavar="NAME")],
) -> None:
    """Have a language model name and describe the topics. It is sent words and short quotes."""
    from supertopics.jobs.name import name_folder

    with console.reporting():
        themes = name_folder(folder, llm, llm_model)
    results.show_names(themes, folder)


@app.command()
@o.with_flags
def compare(
    data: o.Data,
    out: o.OutFolder,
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
    from supertopics.jobs.folder import COMPARE_FILES, EMBEDDINGS, check_folder

    folder = check_folder(out, COMPARE_FILES, data)
    with console.reporting():
        compared = comparison.compare(data, cache_dir=folder / EMBEDDINGS, **options)
        compared.save(folder)
    results.show_comparison(compared, folder)


@app.command()
def demo(
    out: Annotated[Path, Option(help="The folder to write.", metavar="DIR")] = Path(
        "supertopics-demo"
    ),
) -> None:
    """Explain the era and the year of State of the Union paragraphs. Works offline."""
    from supertopics.cli.demo import TARGETS, analyses, paragraphs
    from supertopics.jobs.folder import FIT_FILES, check_folder

    folders = {target: check_folder(out / target, FIT_FILES) for target in TARGETS}
    with console.reporting():
        for target, analysis in analyses(paragraphs()):
            analysis.save(folders[target])
            console.show(f"What tells the {target} of a State of the Union paragraph?")
            results.show_outputs(analysis.outputs(), folders[target])
            console.show()
