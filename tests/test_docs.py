"""The manual's and the docstrings' examples print what they say, and links and flags exist."""

import doctest
import inspect
import re
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator

import supertopics as st
from supertopics.cli import main
from supertopics.text.encoders.embedding import EmbeddingCache
from tests.compatibility.freeze import SURFACE
from tests.planted import planted_counts

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PUBLIC = {name: getattr(st, name) for name in st.__all__}
ESTIMATORS = [n for n, t in PUBLIC.items() if inspect.isclass(t) and issubclass(t, BaseEstimator)]
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
pytestmark = pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")


@pytest.fixture(autouse=True)
def one_cache(tmp_path_factory, monkeypatch):
    """The pages fit the same texts, which are then encoded once. A cache changes no result."""
    folder, own = tmp_path_factory.getbasetemp() / "embeddings", EmbeddingCache.__init__
    monkeypatch.setattr(EmbeddingCache, "__init__", lambda self, _, key: own(self, folder, key))


def examples(page):
    """The language, code and promised output of each block. In the output, `...` is anything."""
    pattern = r"```(python|sh)\n(.*?)```\n(?:\n```text\n(.*?)```)?"
    return re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL)


def agrees(promised, printed):
    """Decimals and percentages may differ a little, as they do between processors."""
    pieces = re.split(r"(\d+\.\d+|\d+(?=%))", promised.strip())
    words = (r"\s+".join(map(re.escape, re.split(r"\s+", piece))) for piece in pieces[::2])
    pattern = r"([\d.]+)".join(words).replace(re.escape("..."), ".*?")
    found = re.fullmatch(rf"\s*{pattern}\s*", printed, re.DOTALL)
    figures = pytest.approx([float(piece) for piece in pieces[1::2]], rel=0.15, abs=0.03)
    return found is not None and [float(figure) for figure in found.groups()] == figures


def test_output_that_differs_is_noticed():
    assert agrees("food  +0.80 in 37% of 9...\n", "food +0.78 in 36% of 9 texts")
    for other in ("food +0.40 in 37% of 9", "food -0.80 in 37% of 9", "food +0.80 in 37% of 8"):
        assert not agrees("food +0.80 in 37% of 9", other)


def run_commands(code, monkeypatch):
    for line in code.replace("\\\n", " ").splitlines():
        monkeypatch.setattr(sys, "argv", shlex.split(line, comments=True))
        assert sys.argv[0] == "supertopics", "mark a block that should not be run as bash"
        with pytest.raises(SystemExit) as leaving:
            main()
        assert leaving.value.code == 0, line


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_print_what_the_page_says(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(ROOT / "docs" / "examples", tmp_path / "examples"))
    counts, labels, _ = planted_counts(120)
    names = {"counts": counts, "labels": labels, "ratings": labels * 1.5, "new_counts": counts[:5]}
    assert any(promised for _, _, promised in examples(page)), (
        "no output is shown, so none is checked"
    )
    for language, code, promised in examples(page):
        if language == "sh":
            run_commands(code, monkeypatch)
        else:
            exec(compile(code, page.name, "exec"), names)
        printed = capsys.readouterr().out
        assert not promised or agrees(promised, printed), printed
    if page.name == "decoders.md":
        topics_alone = names["model"].set_params(label_inference="elbo")
        assert topics_alone.score(*planted_counts(seed=1)[:2]) > 0.9


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_has_an_example_that_holds(name):
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, dict(PUBLIC), name, None, 0)
    assert any(step.want for step in example.examples)
    assert doctest.DocTestRunner(optionflags=LOOSELY).run(example).failed == 0


def test_every_public_function_and_class_has_a_docstring():
    names = {line for line in SURFACE.read_text().splitlines() if re.fullmatch(r"st\.[\w.]+", line)}
    found = {}
    for name in names:
        # Fields and fitted attributes are described by their class.
        with suppress(AttributeError):
            found[name] = eval(name)
    routines = {n: t for n, t in found.items() if inspect.isroutine(t) or inspect.isclass(t)}
    assert len(routines) > 100
    assert [name for name, thing in routines.items() if not inspect.getdoc(thing)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_page_is_listed_and_every_flag_is_documented():
    readme, reference = (
        (ROOT / n).read_text(encoding="utf-8") for n in ("README.md", "docs/reference/commands.md")
    )
    assert [
        page.name for page in PAGES[1:] if page.relative_to(ROOT).as_posix() not in readme
    ] == []
    flags = set(re.findall(r" --(?:no-)?(\S+)$", SURFACE.read_text(), re.MULTILINE))
    assert {flag for flag in flags if not re.search(f"--(no-)?{flag}\\b", reference)} == set()
