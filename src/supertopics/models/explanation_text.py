"""An explanation in words and small tables, for a terminal or a notebook."""

from collections.abc import Iterator
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from supertopics.core.printing import figure, plain_table
from supertopics.core.terminal import printable

if TYPE_CHECKING:
    from supertopics.models.explanation import Explanation

_PARTS_SHOWN, _PASSAGES_SHOWN, _PASSAGE_LENGTH = 6, 12, 70


class _Table(NamedTuple):
    header: list[str]
    rows: list[tuple[str, ...]]
    numeric: list[int]


def as_text(explanation: "Explanation") -> str:
    blocks = (b if isinstance(b, str) else plain_table(*b) for b in _blocks(explanation))
    return printable("\n\n".join(blocks))


def as_html(explanation: "Explanation") -> str:
    return "".join(
        f"<p>{escape(printable(block))}</p>"
        if isinstance(block, str)
        else pd.DataFrame(block.rows, columns=block.header).map(printable).to_html(index=False)
        for block in _blocks(explanation)
    )


def _blocks(explanation: "Explanation") -> Iterator[str | _Table]:
    lines = [f"Prediction: {_value(explanation.prediction)}"]
    if explanation.label is not None:
        chance = f"{explanation.probability:.1%}"
        lines.append(f"Probability of {explanation.label}: {chance}. What adds to its log-odds:")
    direct = explanation.words[explanation.words["direct"] != 0]
    through_topics = bool(explanation.topics["contribution"].any())
    if direct.empty and not through_topics:
        lines.append("The text has no known word, so this is what the model says of any text.")
    elif not through_topics:
        lines.append("This model decides by the words: in validation, its topics added nothing.")
    yield "\n".join(lines)
    if len(explanation.passages) > 1:
        yield _by_passage(explanation)
    yield _by_topic_and_word(explanation, direct, through_topics)
    if explanation.topics_alone is not None:
        yield f"The topics alone would predict: {_value(explanation.topics_alone)}"


def _by_passage(explanation: "Explanation") -> _Table:
    passages = explanation.passages
    shown = passages.loc[passages["contribution"].abs().nlargest(_PASSAGES_SHOWN).index]
    rows = [("baseline", "", explanation.score - passages["contribution"].sum())]
    for row in shown.sort_values("start").itertuples():
        text = " ".join(row.text.split())
        text = text if len(text) <= _PASSAGE_LENGTH else text[: _PASSAGE_LENGTH - 1] + "…"
        rows.append(
            (text, f"{row.theme} ({row.side})" if row.side else row.theme, row.contribution)
        )
    if len(rest := passages.drop(shown.index)):
        rows.append(("other passages", "", rest["contribution"].sum()))
    rows.append(("total", "", explanation.score))
    cells = [(text, theme, figure(adds, "+")) for text, theme, adds in rows]
    return _Table(["passage", "theme", "adds"], list(cells), [2])


def _by_topic_and_word(explanation: "Explanation", words: pd.DataFrame, by_topics: bool) -> _Table:
    topics = explanation.topics
    shown = topics.head(_PARTS_SHOWN) if by_topics else topics[topics["share"] >= 0.1]
    rows = [("baseline", "", explanation.baseline, "")]
    rows += [
        (f"topic {row.topic}: {row.name}", f"{row.share:.0%}", row.contribution, row.words)
        for row in shown.itertuples()
    ]
    if len(rest := topics.drop(shown.index)):
        rows.append(("other topics", f"{rest['share'].sum():.0%}", rest["contribution"].sum(), ""))
    for row in words.head(_PARTS_SHOWN).itertuples():
        home = f" (of topic {row.topic})" if row.topic >= 0 else ""
        rows.append(("a word, directly", "", row.direct, f"{row.word}{home}"))
    if len(rest := words.iloc[_PARTS_SHOWN:]):
        rows.append(("other words, directly", "", rest["direct"].sum(), ""))
    rows.append(("total", "", explanation.score, ""))
    cells = [(part, share, figure(adds, "+"), text) for part, share, adds, text in rows]
    return _Table(["part", "share", "adds", "words"], list(cells), [1, 2])


def _value(prediction: Any) -> str:
    if isinstance(prediction, list):
        return " | ".join(map(str, prediction)) or "no label applies"
    return figure(prediction) if isinstance(prediction, float) else str(prediction)
