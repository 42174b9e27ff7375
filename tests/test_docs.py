"""The README's and the manual's examples run, and their links and flags exist."""

import re
from pathlib import Path

import pandas as pd
import pytest

from tests.compatibility.freeze import SURFACE
from tests.planted import planted_counts, tickets

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.filterwarnings("ignore::supertopics.SupertopicsWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = tickets(120)
    stars = table["kind"].map({"billing": 1, "shipping": 3, "software": 4}) + table.index % 2
    pd.DataFrame({"review": table["text"], "stars": stars}).to_csv("reviews.csv", index=False)
    counts, labels, _ = planted_counts(120)
    names = {"counts": counts, "labels": labels, "ratings": labels * 1.5, "new_counts": counts[:5]}
    given = set(names)
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)
    assert set(names) - given - {"__builtins__", "st"}, "the examples made nothing"
    if page.name == "decoders.md":
        topics_alone = names["model"].set_params(label_inference="elbo")
        assert topics_alone.score(*planted_counts(seed=1)[:2]) > 0.9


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
        (ROOT / n).read_text(encoding="utf-8") for n in ("README.md", "docs/reference.md")
    )
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
    flags = set(re.findall(r" --(?:no-)?(\S+)$", SURFACE.read_text(), re.MULTILINE))
    assert {flag for flag in flags if not re.search(f"--(no-)?{flag}\\b", reference)} == set()
