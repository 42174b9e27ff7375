"""The commands."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from supertopics.cli import console, results
from supertopics.cli import options as o
from supertopics.core.version import __version__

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
def fit(
    data: o.Data,
    out: o.OutFolder,
    text: o.Text = None,
    target: o.Target = None,
    task: o.Task = "auto",
    model: Annotated[
        str, Option(help="auto, lantm, slda, scholar, etm, ecrtm or prodlda.", metavar="NAME")
    ] = "auto",
    topics: Annotated[
        str | None,
        Option(
            help="How many, or auto to try several. Default: by the corpus's size.", metavar="K"
        ),
    ] = None,
    id: o.Id = None,
    holdout: Annotated[
        float, Option(help="The share of labelled rows kept for evaluation.", metavar="F")
    ] = 0.2,
    group: o.Group = None,
    time: o.Time = None,
    control: Annotated[
        list[str] | None,
        Option(help="Estimate effects given this column. Repeatable.", metavar="COL"),
    ] = None,
    seed: o.Seed = 0,
    quotes: Annotated[bool, Option(help="Whether the report quotes documents.")] = True,
    word_vectors: Annotated[
        str | None, Option(help="A GloVe or word2vec text file, for neural models.", metavar="FILE")
    ] = None,
    shards: o.Shards = None,
    combine: o.Combine = "simple",
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    language: o.Language = "auto",
    stop_words: o.StopWords = None,
    extra_stop_words: o.ExtraStopWords = None,
    phrases: o.Phrases = "auto",
    max_words: o.MaxWords = None,
    min_df: o.MinDf = None,
    max_df: o.MaxDf = None,
    encoding: o.Encoding = None,
    delimiter: o.Delimiter = None,
    quote: o.Quote = None,
    header: o.Header = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    date_order: o.DateOrder = None,
    label_separator: o.LabelSeparator = None,
    text_files: o.TextFiles = None,
) -> None:
    """Find topics, test them on held-out rows, and write the model, tables and report."""
    options = o.for_python(locals(), "data", "out")
    options["topics"] = o.topic_count(topics)
    from supertopics.jobs.analyze import analyze
    from supertopics.jobs.folder import FIT_FILES, check_folder, checkpoints_in

    folder = check_folder(out, FIT_FILES, data)
    with console.reporting(), checkpoints_in(folder) as checkpoint_dir:
        analysis = analyze(data, checkpoint_dir=checkpoint_dir, **options)
        analysis.save(folder)
    results.show_analysis(analysis, folder)


@app.command()
def predict(
    model: o.SavedModel,
    data: o.Data,
    out: Annotated[
        str,
        Option(help="A .csv, .tsv, .xlsx, .json, .jsonl or .parquet file, or -.", metavar="FILE"),
    ],
    text: o.Text = None,
    id: o.Id = None,
    encoding: o.Encoding = None,
    delimiter: o.Delimiter = None,
    quote: o.Quote = None,
    header: o.Header = None,
    sheet: o.Sheet = None,
    text_files: o.TextFiles = None,
) -> None:
    """Score new texts. The text and id columns are those of the fit, unless you name others."""
    from supertopics.jobs.predict import load_text_model, predict_file
    from supertopics.tables import ReadOptions

    reading = ReadOptions(encoding, delimiter, quote, header, sheet, text_files=text_files)
    with console.reporting():
        n_rows = predict_file(load_text_model(model), data, out, text or [], id, reading)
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
    results.show_explanation(explanation)


@app.command()
def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder that fit wrote.")],
) -> None:
    """Draw report.html again, with any names that you edited in topics.csv."""
    from supertopics.jobs.folder import redraw_report

    console.show(f"Report: {redraw_report(folder)}")


@app.command()
def compare(
    data: o.Data,
    out: o.OutFolder,
    text: o.Text = None,
    target: o.Target = None,
    task: o.Task = "auto",
    model: Annotated[
        list[str] | None, Option(help="Models to try. Repeat, or use commas.", metavar="NAME")
    ] = None,
    topics: Annotated[
        list[str] | None,
        Option(help="Numbers of topics to try. Repeat, or use commas.", metavar="K"),
    ] = None,
    folds: Annotated[int, Option(help="How many folds.", metavar="N")] = 3,
    group: o.Group = None,
    time: o.Time = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = None,
    language: o.Language = "auto",
    stop_words: o.StopWords = None,
    extra_stop_words: o.ExtraStopWords = None,
    phrases: o.Phrases = "auto",
    max_words: o.MaxWords = None,
    min_df: o.MinDf = None,
    max_df: o.MaxDf = None,
    encoding: o.Encoding = None,
    delimiter: o.Delimiter = None,
    quote: o.Quote = None,
    header: o.Header = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    date_order: o.DateOrder = None,
    label_separator: o.LabelSeparator = None,
    text_files: o.TextFiles = None,
) -> None:
    """Fit several models and numbers of topics on the same folds, and recommend one."""
    options = o.for_python(locals(), "data", "out", "model")
    counts = [o.topic_count(value) for value in o.split_commas(topics) if value != "auto"]
    options |= {"models": o.split_commas(model), "topics": counts}
    from supertopics.jobs import compare as comparison
    from supertopics.jobs.folder import COMPARE_FILES, check_folder

    folder = check_folder(out, COMPARE_FILES, data)
    with console.reporting():
        compared = comparison.compare(data, **options)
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
            results.show_analysis(analysis, folders[target])
            console.show()
