"""Every sentence of the first screen agrees with the table that it sums up."""

import re
from dataclasses import replace

import numpy as np
import pytest

from supertopics.core.records import from_json, to_json
from supertopics.evaluation.assessment import Findings, assess
from supertopics.report import finding, ranking_table, render_report, score_table
from tests.evaluation.studies import planted
from tests.report.cases import data_for, report_data
from tests.report.reviews import REVIEW_THEMES, reviews

NUMBER = r"[−+]?\d+(?:\.\d+)?"


def figures(sentence):
    """The numbers of a sentence, each with half of the last digit that it shows."""
    found = re.findall(rf"(?<![\w.-]){NUMBER}", sentence)
    return [(float(f.replace("−", "-")), 0.5001 * 10.0 ** -len(f.partition(".")[2])) for f in found]


def assert_quotes(sentence, values):
    assert len(figures(sentence)) == len(values), sentence
    for (said, rounding), value in zip(figures(sentence), values, strict=True):
        assert said == pytest.approx(value, abs=rounding), sentence


def starting(sentences, pattern):
    found = [sentence for sentence in sentences if re.match(pattern, sentence)]
    assert len(found) <= 1
    return found[0] if found else None


def with_random_scores(data, rng):
    """Scores that owe nothing to each other, so that a sentence can't be right by accident."""
    metrics, name = to_json(data.findings), data.outcome.scores[0]
    model, alone, trivial, tfidf = rng.uniform(-0.3 if name == "r2" else 0.05, 0.95, 4).tolist()
    trivial = -abs(trivial) if name == "r2" else trivial
    sure = rng.random() < 0.8

    def scored(value):
        intervals = metrics["holdout"]["intervals"] if sure else None
        return metrics["holdout"] | {name: value, "intervals": intervals}

    def difference(lead):
        margin = rng.uniform(0, 0.3)
        low, high = (lead - margin, lead + margin) if sure else (None, None)
        return {"score": name, "estimate": lead, "low": low, "high": high}

    changes = {
        "holdout": scored(model),
        "topics_alone": scored(alone),
        "baselines": {"trivial": scored(trivial), "tfidf": scored(tfidf)},
        "differences": {
            "model_over_trivial": difference(model - trivial),
            "topics_over_trivial": difference(alone - trivial),
            "model_over_tfidf": difference(model - tfidf),
        },
    }
    findings = from_json(Findings, metrics | changes)
    return replace(data, findings=findings, topics_are_the_model=rng.random() < 0.5)


@pytest.mark.parametrize("name", ["labels", "number", "several labels"])
def test_each_verdict_is_judged_on_the_score_that_it_names(name):
    rng, seen = np.random.default_rng(0), set()
    for _ in range(100):
        data = with_random_scores(data_for(name), rng)
        sentences, metrics = finding(data), to_json(data.findings)
        score, leads = data.outcome.scores[0], metrics["differences"]
        scale, n = 1 if score == "micro_f1" else 100, metrics["holdout"]["n"]
        rows = metrics["holdout"], metrics["topics_alone"], *metrics["baselines"].values()
        model, alone, trivial, tfidf = (max(scale * row[score], 0) for row in rows)
        ahead = {key: (lead["low"] or lead["estimate"]) > 0 for key, lead in leads.items()}
        works = ahead["model_over_trivial"] and model > 0
        separate = not data.topics_are_the_model
        who = "model" if separate else "topics"
        success = starting(sentences, rf"On \d+ held-out texts, the {who} ")
        failure = starting(sentences, rf"The {who} (predict|explain)")
        topics_fail = starting(sentences, "The topics alone")
        rival = starting(sentences, "Simply counting words")
        assert (bool(success), bool(failure)) == (works, not works)
        assert bool(topics_fail) == (
            works and separate and not (ahead["topics_over_trivial"] and alone > 0)
        )
        if success:
            guess = [] if score == "r2" else [trivial]
            assert_quotes(success.replace("out of 1", ""), [n, model, *[alone] * separate, *guess])
        for sentence, own in [(failure, model), (topics_fail, alone)]:
            if sentence:
                assert_quotes(sentence, [n, own, trivial] if own else [n])
        if rival:
            assert leads["model_over_tfidf"]["high"] < 0
            assert_quotes(rival, [tfidf, model])
        assert ("Its topics alone" in [row[0] for row in score_table(data).rows]) == separate
        seen.add((works, bool(topics_fail), bool(rival)))
    assert len(seen) >= 5


@pytest.mark.parametrize("seed", range(8))
def test_the_answer_and_the_gap_are_the_first_clear_rows_of_their_tables(seed):
    rng = np.random.default_rng(seed)
    case = reviews(500, seed, strength=[0, 0.25, -1, 1][seed % 4])
    case = case.with_summary(stability=rng.choice([0.3, 0.9, 0.9], 6))
    evidence, data = (
        assess(case.scored, case.summary, REVIEW_THEMES),
        report_data(case, REVIEW_THEMES),
    )
    answer, by_region, *others = finding(data)
    drivers, printed = evidence.drivers, ranking_table(data)
    assert [row[1:3] for row in printed.rows] == drivers.table[
        ["theme", "side"]
    ].to_numpy().tolist()
    clear = drivers.table[drivers.clear]
    assert clear.empty == (seed % 4 == 0) or seed % 4 == 1
    if clear.empty:
        assert "“" not in answer and "matters" not in answer
    else:
        first = clear.iloc[0]
        contrary = clear["impact"][clear["impact"] * first["impact"] < 0].tolist()[:1]
        subject = re.search("“(.*?)”(?: .the .*? side of “(.*?)”)?", answer)
        assert (subject[2] or subject[1]) == first["theme"]
        assert (" higher, " in answer, " adds " in answer) == (first["effect"] > 0,) * 2
        sizes = [100 * first["mention_share"], abs(first["effect"]), abs(first["impact"])]
        assert_quotes(answer, sizes + contrary)
        assert any("has the largest impact, but" in each for each in others) != drivers.clear[0]
    assert starting(others, rf"{clear['theme'].nunique() or 'None'} of 4 themes")
    gap, step = evidence.gaps.comparisons.iloc[0], evidence.gaps.table.iloc[0]
    assert (
        step["p_adjusted"] < 0.05 and f"the {step['side']} side of “{step['theme']}”" in by_region
    )
    sizes = [100 * step["share"], 100 * step["share_against"]]
    if "does not clearly differ" in by_region:
        assert not gap["p_adjusted"] < 0.05
    else:
        assert f"{'higher' if gap['gap'] > 0 else 'lower'} in South" in by_region
        part = [abs(step["contribution"])] * ("which" in by_region)
        part += [abs(gap["gap"])] * ("of the gap" in by_region)
        sizes = [abs(gap["gap"]), gap["mean"], gap["mean_against"], *sizes, *part]
    assert_quotes(by_region, sizes)


def test_a_label_is_spoken_of_in_points():
    data = data_for("labels")
    row = data.drivers.rows[0]
    answer = finding(data)[0].split("matters most.")[1].replace(f"label {row.label} is", "")
    assert_quotes(
        answer, [100 * getattr(row, key) for key in ("mention_share", "effect", "impact")]
    )
    assert "points more likely" in answer


def test_a_model_that_predicts_nothing_says_so_as_a_caution():
    data = report_data(planted().guessing())
    answer, failure, rival, *_ = finding(data)
    assert answer.startswith("Nothing is clear")
    assert failure.startswith("The topics predict outcome no better than always guessing")
    assert rival.startswith("Simply counting words predicts better")
    assert render_report(data).split("</header>")[0].count('<p class="caution">') == 2


def test_a_constant_held_out_target_gives_no_verdict():
    case = planted("number")
    values = np.where(case.scored.split.held_out, 3.0, case.corpus.target.values)
    sentences = finding(report_data(case.with_target(values=values)))
    assert starting(sentences, "outcome does not vary in the 160 held-out texts")
    assert not starting(sentences, "On 160")


def test_a_winning_baseline_comes_before_the_models_score():
    case = planted("number")
    said = case.scored.predictions
    timid = case.with_scored(predictions=replace(said, output=(said.output + 9) / 4))
    _, first, second, *_ = finding(report_data(timid))
    assert "counting words predicts better" in first
    assert "the topics explain" in second


def test_what_bears_on_trust_is_among_the_first_sentences():
    case = planted(n_rows=200)
    case = case.with_corpus(groups=np.arange(200) // 8)
    sentences = finding(report_data(case, cautions=["A footer gives the target away."]))
    assert sentences[1] == "A footer gives the target away."
    assert sentences[2].startswith("The held-out texts come from only 10 groups")
    assert "associations, not causes" in finding(data_for("reviews"))[-2]
    assert starting(finding(data_for("edited")), "The texts do not support 1 theme .*: Parking")
    indicator = planted().corpus.target.labels.indicator.copy()
    indicator[:160, 1] |= indicator[:160, 2]
    indicator[:160, 2] = False
    unseen = planted().with_labels(indicator=indicator)
    assert starting(finding(report_data(unseen)), "1 of 3 labels could not be tested.*: label 2")
