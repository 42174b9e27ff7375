"""What the held-out scores show. Each sentence is judged on the very figures that it quotes."""

from markupsafe import Markup

from supertopics.report.formats import count, percent
from supertopics.report.sentences.markup import Sentence, bold, link, listed, say
from supertopics.report.view import Data
from supertopics.report.view.scores import Scores

# The share of texts that a team might well check by hand.
_HANDED_OVER = 0.1


def verdicts(data: Data, scores: Scores) -> list[Sentence]:
    """For the first screen, in plain words."""
    if not _beats_guessing(
        scores, scores.model, data["metrics"]["differences"]["model_over_trivial"]
    ):
        sentences = [_failure(data, scores)]
    else:
        sentences = [_success(data, scores), *_by_family(scores), *_handing_over(data, scores)]
        if scores.alone and not topics_predict(data, scores):
            sentences.append(_topics_fail(data, scores, scores.alone))
    return [*sentences, *_winning_rival(data, scores), *_beyond_controls(data, scores)]


def topics_predict(data: Data, scores: Scores) -> bool:
    """Judged on the topics' own score, which is the model's only if it uses nothing else."""
    differences = data["metrics"]["differences"]
    if scores.only_topics:
        return _beats_guessing(scores, scores.model, differences["model_over_trivial"])
    alone = scores.alone
    return alone is not None and _beats_guessing(scores, alone, differences["topics_over_trivial"])


def against_the_rival(data: Data, scores: Scores) -> Sentence:
    """The model beside TF-IDF, for those who read on."""
    gap, main = data["metrics"]["differences"]["model_over_tfidf"], scores.main
    theirs = data["metrics"]["baselines"]["tfidf"][scores.name]
    if gap["low"] is None:
        verdict = "scores {theirs}, against this model’s {ours}"
    elif gap["low"] > 0 or gap["high"] < 0:
        way = "worse" if gap["low"] > 0 else "better"
        verdict = f"does {way} than this model: {{theirs}} against {{ours}}"
    else:
        verdict = "scores {theirs} against this model’s {ours}, a difference that may be chance"
    template = f"A plain word-count model (TF-IDF) {verdict}."
    return say(template, theirs=main.named(theirs), ours=main.written(scores.model[scores.name]))


def _is_ahead(difference: Data) -> bool:
    """Beyond chance, or simply ahead where there is no interval to judge by."""
    return bool((difference["estimate"] if difference["low"] is None else difference["low"]) > 0)


def _beats_guessing(scores: Scores, own: Data, difference: Data) -> bool:
    # After a drift, a model can beat last period's average and still explain nothing.
    return _is_ahead(difference) and bool(own[scores.name] > 0)


def _who(scores: Scores) -> tuple[str, str]:
    """The subject of the model's score, and the ending of its verb."""
    return ("topics", "") if scores.only_topics else ("model", "s")


def _trivial(data: Data, scores: Scores) -> str:
    return scores.main.plain(data["metrics"]["baselines"]["trivial"][scores.name])


def _success(data: Data, scores: Scores) -> Sentence:
    (who, ending), main = _who(scores), scores.main
    alone = f" (its topics alone: {main.plain(scores.alone[scores.name])})" if scores.alone else ""
    return say(
        "On {texts}, the {who} " + main.success + ".",
        texts=link("scores", count(scores.model["n"], "held-out text")),
        who=who,
        s=ending,
        target=bold(data["target"]),
        value=main.plain(scores.model[scores.name]),
        alone=alone,
        guess=scores.guess,
        trivial=_trivial(data, scores),
    )


def _by_family(scores: Scores) -> list[Sentence]:
    template = "For the {}, {} is {}."
    return [
        say(
            template,
            link("levels", count(level["n_families"], "broader kind")),
            scores.main.plain_noun,
            scores.main.plain(level[scores.name]),
        )
        for level in scores.levels[1:2]
    ]


def _failure(data: Data, scores: Scores) -> Sentence:
    who, ending = _who(scores)
    return say("The {} {}.", who, _no_better(data, scores, scores.model, ending), caution=True)


def _topics_fail(data: Data, scores: Scores, alone: Data) -> Sentence:
    template = "The topics alone {}. So they do not explain the model’s score."
    return say(template, _no_better(data, scores, alone, ""), caution=True)


def _no_better(data: Data, scores: Scores, own: Data, ending: str) -> Markup:
    main = scores.main
    template = (
        "predict{s} {target} no better than always {guess}, as far as {texts} can tell: {noun} is "
        "{value}, against {trivial}"
    )
    return Markup(main.nothing if main.nothing and own[scores.name] <= 0 else template).format(
        s=ending,
        target=bold(data["target"]),
        guess=scores.guess,
        texts=link("scores", count(own["n"], "held-out text")),
        noun=main.plain_noun,
        value=main.plain(own[scores.name]),
        trivial=_trivial(data, scores),
    )


def _winning_rival(data: Data, scores: Scores) -> list[Sentence]:
    metrics, main = data["metrics"], scores.main
    gap, theirs = (
        metrics["differences"]["model_over_tfidf"],
        metrics["baselines"]["tfidf"][scores.name],
    )
    worth_having = theirs > max(metrics["baselines"]["trivial"][scores.name], 0)
    figures = main.plain(theirs), main.plain(scores.model[scores.name])
    if gap["high"] is None or gap["high"] >= 0 or not worth_having or figures[0] == figures[1]:
        return []
    template = "Simply counting words predicts better ({} against {}), so the {} miss{} something."
    who, ending = _who(scores)
    return [say(template, *figures, who, "es" * bool(ending), caution=True)]


def _beyond_controls(data: Data, scores: Scores) -> list[Sentence]:
    if (controls := data["metrics"]["controls"]) is None:
        return []
    adds, main = _is_ahead(controls["gain"]), scores.main
    sentence = say(
        "The text adds {} what {} already {}: with it, {} goes from {} to {}.",
        "to" if adds else "nothing measurable to",
        listed(map(bold, controls["columns"])),
        "predicts" if len(controls["columns"]) == 1 else "predict",
        main.plain_noun,
        main.plain(controls["controls_alone"][scores.name]),
        main.plain(controls["with_text"][scores.name]),
        caution=not adds,
    )
    return [sentence]


def _handing_over(data: Data, scores: Scores) -> list[Sentence]:
    rows = [row for row in data["metrics"].get("handover") or [] if row["share"]]
    row = min(rows, key=lambda row: abs(row["share"] - _HANDED_OVER), default=None)
    if row is None or not row["estimate"] > scores.model[scores.name]:
        return []
    sentence = say(
        "With the least sure {} {}, {} is {} on the rest.",
        percent(row["share"]),
        link("handover", "handed to a person"),
        scores.main.plain_noun,
        scores.main.plain(row["estimate"]),
    )
    return [sentence]
