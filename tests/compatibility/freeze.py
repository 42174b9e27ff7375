"""Add saved models and documented names to what later releases must keep.

Run `python -m tests.compatibility.freeze` after adding a kind of model or a public name. It
never rewrites a model that is already there, and never drops a name.
"""

import dataclasses
import inspect
import json
import re
from pathlib import Path

import typer.main

import supertopics as st
from supertopics.cli.commands import app
from supertopics.core.internal import is_internal
from supertopics.jobs.tracking.track import Tracking
from tests.compatibility.stored import HashingEncoder
from tests.compatibility.text_rules import narrow_networks
from tests.planted import tagged_tickets, tickets

MODELS, SURFACE = Path(__file__).with_name("models"), Path(__file__).with_name("surface.txt")
FOLDER = Path(__file__).with_name("folder")
DOCS = Path(__file__).parents[2] / "docs"
TEXTS = ["Invoice and refund, please!", "parcel courier crash <b>login</b>", "", "unknowable fee"]
NEURAL, GIBBS = {"max_epochs": 12}, {"n_sweeps": 20, "n_shards": 2, "n_chains": 1}


def kinds():
    return {
        "lantm": (st.LANTM(**NEURAL), "kind"),
        "lantm-several": (st.LANTM(**NEURAL), "tags"),
        "lantm-paper": (st.LANTM.from_paper("ecrtm", **NEURAL), "kind"),
        "scholar": (st.SCHOLAR(**NEURAL), "kind"),
        "etm": (st.ETM(**NEURAL), None),
        "ecrtm": (st.ECRTM(**NEURAL), None),
        "prodlda": (st.ProdLDA(**NEURAL), None),
        "slda-number": (st.SLDARegressor(combine="weighted", **GIBBS), "hours"),
        "slda-sampled": (st.SLDARegressor(inference="sampled", **GIBBS), "hours"),
        "slda-labels": (st.SLDAClassifier(**GIBBS), "kind"),
        "slda-several": (st.SLDAClassifier(**GIBBS), "tags"),
    }


def answers(model):
    return json.loads(model.predict_table(TEXTS).to_json(orient="columns"))


def parameters_of(name, function):
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.POSITIONAL_OR_KEYWORD and parameter.name != "self":
            yield f"{name}({place}: {parameter.name})"
        elif parameter.kind is parameter.KEYWORD_ONLY:
            yield f"{name}({parameter.name}=)"


def surface_of(name, thing):
    yield name
    if inspect.ismodule(thing):
        for member in thing.__all__:
            yield from surface_of(f"{name}.{member}", getattr(thing, member))
    elif inspect.isfunction(thing):
        yield from parameters_of(name, thing)
    elif dataclasses.is_dataclass(thing):
        yield from (f"{name}.{f.name}" for f in dataclasses.fields(thing) if f.name[0] != "_")
    elif not issubclass(thing, Exception):
        yield from parameters_of(name, thing)
    if inspect.isclass(thing):
        for member, method in inspect.getmembers(thing, inspect.isroutine):
            ours = (getattr(method, "__module__", None) or "").startswith("supertopics")
            if (
                ours
                and member[0] != "_"
                and not member.endswith("_request")
                and not is_internal(thing, member)
            ):
                yield f"{name}.{member}"
                yield from parameters_of(f"{name}.{member}", method)


def fitted_estimators():
    yield from (st.load(path).estimator for path in MODELS.glob("*.zip"))
    table = tickets(40)
    targets = {st.PassageRegressor: "hours", st.PassageClassifier: "kind", st.PassageTopics: "kind"}
    for kind, target in targets.items():
        yield kind(2, encoder=HashingEncoder()).fit(table["text"], table[target])


def surface():
    """One line for each name that the manual or `help()` gives a user."""
    lines = {*surface_of("st", st), *surface_of("st.Decoder", st.Decoder)}
    lines |= {*surface_of("st.TextModel.track()", Tracking)}
    manual = " ".join(page.read_text(encoding="utf-8") for page in DOCS.glob("*/*.md"))
    for estimator in fitted_estimators():
        told = re.findall(r"\b[a-z]\w*_\b", f"{manual} {type(estimator).__doc__}")
        lines |= {f"st.{type(estimator).__name__}.{n}" for n in told if hasattr(estimator, n)}
    for name, command in typer.main.get_command(app).commands.items():
        for parameter in command.params:
            lines |= {
                f"supertopics {name} {flag}" for flag in parameter.opts + parameter.secondary_opts
            }
    return lines


def main():
    MODELS.mkdir(exist_ok=True)
    for name, (estimator, target) in kinds().items():
        if not (MODELS / f"{name}.zip").exists():
            table = tagged_tickets(700) if target == "tags" else tickets(700)
            if estimator.get_params().get("word_vectors", 0) is None:
                counts = st.Vectorizer().fit_transform(table["text"]).toarray()
                estimator.set_params(word_vectors=(counts.T @ counts)[:, ::5])
            with narrow_networks():
                model = st.analyze(
                    table, text="text", target=target, model=estimator, topics=3
                ).model
            st.save(model, MODELS / f"{name}.zip")
            (MODELS / f"{name}.json").write_text(json.dumps(answers(model)) + "\n")
    if not FOLDER.exists():
        table = tickets(150).assign(kind=lambda rows: rows["kind"].where(rows.index % 10 > 0))
        st.analyze(table, text="text", target="kind", id="id", time="day", model="slda").save(
            FOLDER
        )
        (FOLDER / "report.html").unlink()
    promised = set(SURFACE.read_text().splitlines()) if SURFACE.exists() else set()
    SURFACE.write_text("\n".join(sorted(promised | surface())) + "\n")


if __name__ == "__main__":
    main()
