import io
import json
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest

import supertopics as st
from supertopics.jobs import reviewing
from supertopics.jobs.files import checkpoints_in
from supertopics.tables import read_table, write_table
from tests.planted import tagged_tickets, tickets

FIT = ["--text", "text", "--target", "kind", "--model", "slda", "--topics", "3"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "tickets.csv.gz"
    tickets(120).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def fitted(data, tmp_path_factory):
    result = st.analyze(data, text="text", target="kind", model="slda", topics=3, id="id")
    return result.save(tmp_path_factory.mktemp("fitted"))


@pytest.fixture
def out(fitted, tmp_path):
    """A folder as `fit` writes it, for the test to change."""
    return shutil.copytree(fitted, tmp_path / "out")


def test_fit_predict_explain_and_report(run, data, tmp_path):
    out = tmp_path / "out"
    fit = run("fit", data, *FIT, "--id", "id", "--out", out)
    assert fit.code == 0 and "report.html" in fit.out and "TF-IDF" in fit.out
    note = json.loads((out / "metrics.json").read_text(encoding="utf-8"))["notes"][0]
    assert note.startswith("Read 120 rows") and note in fit.err and note not in fit.out

    assert run("predict", out, data, "--out", tmp_path / "new.parquet").code == 0
    fitted = pd.read_csv(out / "documents.csv", dtype={"id": str}).drop(
        columns=["split", "target", "checked"]
    )
    fitted["themes"] = fitted["themes"].fillna("")
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "new.parquet"), fitted, atol=1e-5, check_dtype=False
    )
    pd.DataFrame({"body": ["parcel courier", None]}).to_json(
        tmp_path / "b.jsonl", orient="records", lines=True
    )
    piped = run("predict", out / "model.zip", tmp_path / "b.jsonl", "--text", "body", "--out", "-")
    assert piped.out.splitlines()[1].startswith("1,shipping,") and len(piped.out.splitlines()) == 3

    topics = pd.read_csv(out / "topics.csv")
    topics.loc[topics["label"] == "billing", "name"] = "[red]Money\x1b[2J"
    topics[::-1].to_csv(out / "topics.csv", index=False, sep=";", encoding="utf-16")
    assert run("report", out).code == 0
    assert "[red]Money" in (out / "report.html").read_text(encoding="utf-8")
    explained = run("explain", out, "invoice, refund").out
    assert "Prediction: billing" in explained and "[red]Money\\x1b[2J" in explained


def test_export_finds_the_data_or_asks_for_it(run, data, out, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run("export", out, "--out", "coded.sav").out == "Exported: coded.sav, coded.sps\n"
    moved = data.rename("moved.csv.gz")
    try:
        lost = run("export", out, "--out", "coded.csv")
        assert run("export", out, "--out", "codes.qdc").code == 0
        monkeypatch.setattr(sys, "stdin", io.BytesIO(moved.read_bytes()))
        assert run("export", out, "--out", "coded.csv", "--data", "-").code == 0
    finally:
        moved.rename(data)
    assert lost.code == 2 and "--data" in lost.err and data.name in lost.err
    assert pd.read_csv("coded.csv")["text"].equals(tickets(120)["text"])


def test_kept_waves_follow_the_folders_edits(run, data, out):
    assert run("track", out, data, "--name", "Spring").code == 0
    page = out / "waves" / "1" / "report.html"
    topics = pd.read_csv(out / "topics.csv")
    topics.assign(name=["Zebras", *topics["name"][1:]]).to_csv(out / "topics.csv", index=False)
    for command, is_named in (("report", True), ("undo", False)):
        assert run(command, out).code == 0
        assert ("Zebras" in page.read_text(encoding="utf-8")) == is_named
    assert "Spring" in page.read_text(encoding="utf-8")


def test_app_is_given_its_options(run, monkeypatch):
    monkeypatch.setattr("supertopics.app.serve", serve := Mock())
    assert [run("app").code, run("app", "out", "--port", "81", "--no-browser").code] == [0, 0]
    calls = [(*call.args, call.kwargs["browser"]) for call in serve.call_args_list]
    assert calls == [(None, 0, True), (Path("out"), 81, False)]


def test_predict_streams_in_batches(run, out, tmp_path):
    pd.DataFrame({"text": ["invoice", "crash", "parcel"] * 4000}).to_csv(
        tmp_path / "many.csv", index=False
    )
    run("predict", tmp_path / "out", tmp_path / "many.csv", "--out", tmp_path / "scores.csv")
    scores = pd.read_csv(tmp_path / "scores.csv")
    assert scores["row"].tolist() == list(range(1, 12001))
    assert scores["prediction"].tolist() == ["billing", "software", "shipping"] * 4000


@pytest.mark.parametrize("model", ["slda", "lantm"])
def test_a_rerun_gives_the_same_files_and_scoring_loads_little(run, data, tmp_path, model):
    for jobs in ("1", "2"):
        fit = run("fit", data, *FIT, "--model", model, "--jobs", jobs, "--out", tmp_path / jobs)
        assert fit.code == 0
    assert contents(tmp_path / "1") == contents(tmp_path / "2")

    lines = [["explain", "1", "parcel courier"], ["predict", "1", str(data), "--out", "a.csv"]]
    script = (
        "import sys, supertopics.cli\n"
        f"for sys.argv[1:] in {lines}:\n"
        "    try: supertopics.cli.main()\n"
        "    except SystemExit as leaving: assert not leaving.code\n"
        "print(sorted({'torch', 'matplotlib', 'sklearn.metrics'} & set(sys.modules)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    assert printed.splitlines()[-1] == b"[]", "only fitting needs those"


def test_word_options_and_no_quotes(run, tmp_path):
    table = tagged_tickets(90)
    table["text"] += [f" Signed Zebulon{'x' * row}." for row in range(90)]
    table.to_json(tmp_path / "tagged.jsonl", orient="records", lines=True)
    (tmp_path / "stop.txt").write_text("invoice\nparcel, crash\n", encoding="utf-16")
    options = [
        "--stop-words",
        tmp_path / "stop.txt",
        "--extra-stop-words",
        "fee,bug",
        "--min-df",
        "5%",
    ]
    fit = run(
        "fit",
        tmp_path / "tagged.jsonl",
        *FIT[4:],
        "--text",
        "1",
        "--target",
        "tags",
        *options,
        "--no-quotes",
        "--out",
        tmp_path / "out",
    )
    assert fit.code == 0, fit.err
    vocabulary = set(st.load(tmp_path / "out").vectorizer.vocabulary_)
    assert "refund" in vocabulary and not vocabulary & {"invoice", "parcel", "crash", "fee", "bug"}
    assert not any(b"Zebulon" in content for content in contents(tmp_path / "out").values())


def assert_only_its_own_tables_are_replaced(run, line, folder):
    assert run(*line, "--out", folder).code == 0
    for path in folder.glob("*.csv"):
        written = path.read_bytes()
        pd.read_csv(path).assign(notes="mine").to_csv(path, index=False)
        assert "would be lost" in run(*line, "--out", folder).err and "notes" in pd.read_csv(path)
        path.write_bytes(written)


def test_compare(run, data, tmp_path):
    line = ["compare", data, *FIT[:6], "--folds", "2"]
    compared = run(*line, "--topics", "2,3", "--out", tmp_path)
    assert "Recommended: --model slda --topics 3" in compared.out
    assert pd.read_csv(tmp_path / "comparison.csv")["n_topics"].tolist() == [2, 3]
    assert_only_its_own_tables_are_replaced(run, [*line, "--topics", "2"], tmp_path)


def test_track_into_a_folder_of_its_own(run, data, fitted, tmp_path):
    assert run("track", fitted, data, "--out", tmp_path).code == 0
    assert_only_its_own_tables_are_replaced(run, ["track", fitted, data], tmp_path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fit", "absent.csv", *FIT, "--out", "out"], "absent.csv"),
        (["fit", "DATA", *FIT, "--id", "idd", "--out", "out"], "'id'"),
        (["fit", "DATA", *FIT, "--topics", "many", "--out", "out"], "--topics"),
        (["fit", "DATA", *FIT, "--min-df", "few", "--out", "out"], "--min-df"),
        (["fit", "DATA", *FIT, "--stop-words", "absent.txt", "--out", "new/er"], "absent.txt"),
        (["fit", "DATA", *FIT, "--min-df", "9999", "--out", "new/er"], "9,?999"),
        (["fit", "DATA", *FIT, "--out", "mine"], "no earlier run there wrote"),
        (["fit", "out/documents.csv", *FIT, "--out", "out"], "would be replaced"),
        (["predict", "absent", "DATA", "--out", "p.csv"], "absent"),
        (["predict", "out", "DATA", "--out", "DATA"], "would be lost"),
        (["report", "mine"], "report_data.json"),
        (["export", "out", "--out", "DATA"], "names no export"),
        (["export", "out", "--out", "mine/topics.csv"], "would be lost"),
        (["export", "out", "--out", "a.xlsx", "--data", "absent.csv"], "absent.csv"),
    ],
)
def test_a_mistake_exits_with_2_and_changes_nothing(
    run, data, fitted, tmp_path, monkeypatch, arguments, cause
):
    monkeypatch.chdir(tmp_path)
    for folder, name, content in [
        ("out", "metrics.json", '{"versions": {"supertopics": "0.1.0"}}'),
        ("out", "documents.csv", "earlier"),
        ("mine", "topics.csv", "my own"),
    ]:
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / name).write_text(content)
    if arguments[0] in ("predict", "export"):
        shutil.copytree(fitted, "out", dirs_exist_ok=True)

    def everything():
        return {path: path.is_file() and path.read_bytes() for path in [data, *tmp_path.rglob("*")]}

    before = everything()
    result = run(*(data if argument == "DATA" else argument for argument in arguments))
    assert result.code == 2 and result.out == ""
    assert pd.Series([result.err.splitlines()[-1]]).str.contains(f"^Error: .*{cause}").item(), (
        result.err
    )
    assert everything() == before


def test_a_useless_segment_is_named_before_the_training(run, tmp_path):
    tickets(120).assign(site="east").to_csv(tmp_path / "t.csv", index=False)
    fit = run("fit", tmp_path / "t.csv", *FIT, "--segment", "site", "--out", tmp_path / "out")
    assert fit.err.index("'site' has only one value") < fit.err.index("Finding sentences")


def test_import_and_help_load_nothing_heavy():
    script = (
        "import sys, supertopics, supertopics.cli\n"
        "sys.argv = ['supertopics', 'fit', '--help']\n"
        "try: supertopics.cli.main()\n"
        "finally: print(sorted({'torch', 'numba', 'pandas', 'sklearn'} & set(sys.modules)))"
    )
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "holdout" in printed.stdout and printed.stdout.endswith("[]\n")


def test_predict_remembers_that_there_was_no_header(run, tmp_path):
    tickets(60)[["kind", "text"]].to_csv(tmp_path / "a.csv", index=False, header=False)
    (tmp_path / "b.csv").write_text("kind,invoice\nx,crash\n")
    columns = ["--text", "2", "--target", "1"]
    assert "column 1" in run("fit", tmp_path / "a.csv", *columns, *FIT[4:], "--out", tmp_path).out
    scored = run("predict", tmp_path, tmp_path / "b.csv", "--out", "-")
    assert [line.split(",")[1] for line in scored.out.splitlines()[1:]] == ["billing", "software"]


def test_a_fit_leaves_the_checkpoints_of_another(run, data, tmp_path):
    with (
        pytest.raises(KeyboardInterrupt),
        checkpoints_in(tmp_path, str(data), {"seed": 1}) as place,
    ):
        place.mkdir(parents=True)
        (place / f"{'0' * 32}.npz").write_bytes(b"half of a fit")
        raise KeyboardInterrupt
    assert run("fit", data, *FIT, "--out", tmp_path).code == 0
    assert [path.read_bytes() for path in tmp_path.rglob("*.npz")] == [b"half of a fit"]


def test_no_quotes_leaves_no_text_or_vector_and_keeps_the_edits(run, data, out, monkeypatch):
    topics = pd.read_csv(out / "topics.csv").assign(example="Zebulon wrote this")
    for name, file in (("Mine", "topics.earlier.csv"), ("Mine too", "topics.csv")):
        topics.assign(name=[name, *topics["name"][1:]]).to_csv(out / file, index=False)
    for kept in (".supertopics-embeddings/a.sqlite", ".supertopics-checkpoints/a/b.npz"):
        (out / kept).parent.mkdir(parents=True)
        (out / kept).write_text("vectors")
    monkeypatch.setattr(reviewing, "fit_project", watched := Mock(wraps=reviewing.fit_project))

    assert run("fit", data, *FIT, "--no-quotes", "--out", out).code == 0
    fitting = watched.call_args.args[1].fitting
    assert fitting.cache_dir is fitting.checkpoint_dir is None and not list(out.glob(".*"))
    assert not any(b"Zebulon" in content for content in contents(out).values())
    names = [pd.read_csv(out / f"topics.earlier{n}.csv")["name"][0] for n in ("", "-2")]
    assert names == ["Mine", "Mine too"]


def test_predict_replaces_only_its_own_output(run, data, out, tmp_path):
    new = tmp_path / "new.csv"
    new.write_text("id,text\n1,Invoice and refund.\n2,Parcel delayed.\n")

    def is_refused(path):
        before, result = path.read_bytes(), run("predict", out, new, "--out", path)
        return result.code == 2 and "would be lost" in result.err and path.read_bytes() == before

    for ending in (".csv", ".tsv.gz", ".json", ".jsonl", ".jsonl.gz", ".parquet", ".xlsx"):
        path = tmp_path / f"scores{ending}"
        path.touch()
        for flags in ([], ["--passages"], ["--mentions"], []):
            assert run("predict", out, new, *flags, "--out", path).code == 0, ending
        write_table(read_table(path).frame.assign(theme_checked="yes"), path)
        assert is_refused(path), ending
    assert is_refused(data) and is_refused(out / "documents.csv")

    run("predict", out, new, "--out", tmp_path / "book.xlsx")
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="openpyxl", mode="a") as book:
        pd.DataFrame({"mine": [1]}).to_excel(book, sheet_name="Pivot")
    assert is_refused(tmp_path / "book.xlsx")


@pytest.mark.parametrize(
    ("stopped_in", "said"),
    [
        ("supertopics.jobs.folder.render_report", "before any results were saved"),
        ("supertopics.cli.console.show_findings", "has the new results"),
    ],
)
def test_ctrl_c_says_what_happened(run, data, out, monkeypatch, stopped_in, said):
    (out / "topics.csv").write_text("topic,name\n0,Mine\n")
    monkeypatch.setattr(stopped_in, Mock(side_effect=KeyboardInterrupt))
    monkeypatch.setattr("os._exit", sys.exit)
    stopped = run("fit", data, *FIT, "--out", out)
    assert stopped.code == 130 and said in stopped.err
    assert ("kept as" in stopped.err) == (out / "topics.earlier.csv").exists()


def test_an_address_is_not_taken_for_a_folder(run, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    refused = run("fit", data, *FIT, "--out", "s3://bucket/out")
    assert refused.code == 2 and "s3://" in refused.err and list(tmp_path.iterdir()) == []


def test_texts_without_a_known_word_are_counted(run, tmp_path):
    table = tickets(120)
    table.loc[:2, "text"] = ["qqq", "zzz xxx", "the"]
    table.to_csv(tmp_path / "t.csv", index=False)
    fit = run("fit", tmp_path / "t.csv", *FIT, "--min-df", "2", "--out", tmp_path)
    scored = run("predict", tmp_path, tmp_path / "t.csv", "--out", tmp_path / "p.csv")
    assert all("3 of 120 texts have no known word" in each.err for each in (fit, scored))


def test_passages_are_listed_and_texts_without_any_are_counted(run, out, tmp_path):
    (tmp_path / "new.csv").write_text("id,text\n1,Invoice and refund. Parcel delayed.\n2,\n3,???\n")
    listed = run("predict", tmp_path / "out", tmp_path / "new.csv", "--passages", "--out", "-")
    texts = [line.split(",")[4] for line in listed.out.splitlines()[1:]]
    assert texts == ["Invoice and refund.", "Parcel delayed."] and "2 of 3 texts" in listed.err
