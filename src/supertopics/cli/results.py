"""What each command prints."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from supertopics.cli.console import show, show_table

if TYPE_CHECKING:
    from supertopics.jobs.compare import Comparison
    from supertopics.jobs.results import Analysis
    from supertopics.models.explanation import Explanation

_WORDS_SHOWN = 8
_PARTS_SHOWN = 6
_SCORES = {
    "accuracy": "accuracy",
    "micro_f1": "micro-F1",
    "macro_f1": "macro-F1",
    "r2": "R²",
    "rmse": "RMSE",
}


def show_analysis(analysis: "Analysis", folder: Path) -> None:
    topics = analysis.topics
    sides, legend = {}, ""
    if "label" in topics and topics["label"].notna().any():
        topics = topics.sort_values(["label", "label_weight"], ascending=[True, False])
        sides["label"] = [_shortened(str(label), 32) for label in topics["label"]]
        sides["weight"] = [f"{weight:.2f}" for weight in topics["label_weight"]]
    elif len(effects := analysis.effects.dropna(subset="estimate")) and "label" not in effects:
        topics = topics.merge(effects, how="left").sort_values("estimate", ascending=False)
        sides["effect"] = [_number(value, sign="+") for value in topics["estimate"]]
        sides["clear"] = ["yes" if p < 0.05 else "" for p in topics["p_adjusted"]]
        legend = "effect: the target's change for 10 more points of the topic, on held-out rows"
    elif "coefficient" in topics:
        legend = "coefficient: the prediction for a text wholly about the topic; untested"
        topics = topics.sort_values("coefficient", ascending=False)
        sides["coefficient"] = [_number(value) for value in topics["coefficient"]]
    columns = {
        "topic": [str(topic) for topic in topics["topic"]],
        **sides,
        "share": [f"{share:.1%}" for share in topics["share"]],
        "words": [" ".join(words.split()[:_WORDS_SHOWN]) for words in topics["words"]],
    }
    numeric = [place for place, name in enumerate(columns) if name not in ("label", "words")]
    show_table(list(columns), zip(*columns.values(), strict=True), right=numeric)
    show(legend + "\n" if legend else "")
    _show_scores(analysis.metrics)
    show(" ".join(analysis.finding()))
    show(f"Report: {folder / 'report.html'}")


def _show_scores(metrics: dict[str, Any]) -> None:
    if not metrics["holdout"]:
        return
    # A corpus that stayed on a cluster has baselines for a sample only, so all rows show that.
    if sample := metrics.get("sample"):
        metrics = metrics | sample
    rivals = {
        metrics["model"]: metrics["holdout"],
        "its topics alone": metrics["topics_alone"] != metrics["holdout"]
        and metrics["topics_alone"],
        "TF-IDF baseline": metrics["baselines"]["tfidf"],
        "trivial baseline": metrics["baselines"]["trivial"],
    }
    names = [name for name in _SCORES if name in metrics["holdout"]]
    show_table(
        [f"on {metrics['holdout']['n']:,} held-out rows", *(_SCORES[name] for name in names)],
        [
            [
                who,
                *(
                    _number(scores[name] if name == "rmse" else round(scores[name], 3))
                    for name in names
                ),
            ]
            for who, scores in rivals.items()
            if scores
        ],
        right=[1, 2],
    )
    show()


def show_explanation(explanation: "Explanation") -> None:
    show(f"Prediction: {_value(explanation.prediction)}")
    if explanation.label is not None:
        chance = f"{explanation.probability:.1%}"
        show(f"Probability of {explanation.label}: {chance}. What adds to its log-odds:")
    if explanation.words.empty:
        show("The text has no known word, so this is what the model says of any text.")
    topics, words = explanation.topics, explanation.words[explanation.words["direct"] != 0]
    rows = [("baseline", "", explanation.baseline, "")]
    by_words_only = len(words) > 0 and not topics["contribution"].any()
    if by_words_only:
        show("This model decides by the words: in validation, its topics added nothing to them.")
    shown = topics[topics["share"] >= 0.1] if by_words_only else topics.head(_PARTS_SHOWN)
    rows += [
        (f"topic {row.topic}: {row.name}", f"{row.share:.0%}", row.contribution, row.words)
        for row in shown.itertuples()
    ]
    if len(rest := topics.drop(shown.index)):
        rows.append(("other topics", f"{rest['share'].sum():.0%}", rest["contribution"].sum(), ""))
    rows += [
        ("a word, directly", "", row.direct, f"{row.word} (of topic {row.topic})")
        for row in words.head(_PARTS_SHOWN).itertuples()
    ]
    if len(rest := words.iloc[_PARTS_SHOWN:]):
        rows.append(("other words, directly", "", rest["direct"].sum(), ""))
    rows.append(("total", "", explanation.score, ""))
    show()
    show_table(
        ["part", "share", "adds", "words"],
        [(part, share, _number(adds, sign="+"), text) for part, share, adds, text in rows],
        right=[1, 2],
    )
    if explanation.topics_alone is not None:
        show()
        show(f"The topics alone would predict: {_value(explanation.topics_alone)}")


def show_comparison(comparison: "Comparison", folder: Path) -> None:
    table = comparison.table.drop(columns="recommended").dropna(axis=1, how="all")
    header = [
        _SCORES.get(comparison.score_name or "") if name == "score" else name for name in table
    ]
    rows = [[row[0], str(row[1]), *map(_number, row[2:])] for row in table.itertuples(index=False)]
    show_table([str(name) for name in header], rows, right=range(1, len(header)))
    show()
    show(
        f"Recommended: --model {comparison.model} --topics {comparison.n_topics}. Of the fits that "
        "predict about as well as the best, its topics are the most coherent, distinct and stable."
    )
    show(f"Table and figure: {folder / 'comparison.csv'}, {folder / 'comparison.png'}")


def _value(prediction: Any) -> str:
    if isinstance(prediction, list):
        return " | ".join(map(str, prediction)) or "no label applies"
    return _number(prediction) if isinstance(prediction, float) else str(prediction)


def _number(value: float, sign: str = "") -> str:
    if math.isnan(value):
        return ""
    if 0 < abs(value) < 0.0005:
        return f"{value:{sign}.1e}"
    return f"{value + 0.0:{sign}.{3 if abs(value) < 100 else 1}f}"


def _shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
