"""Every sentence of the first screen agrees with the table that it sums up."""

import re
from dataclasses import replace

import numpy as np
import pytest

from supertopics.core.state import from_json, to_json
from supertopics.core.themes import Themes
from supertopics.evaluation.assessment import Findings, assess
from supertopics.report import finding, opening, ranking_table, render_report, score_table
from tests.evaluation.studies import planted
from tests.report.cases import data_for, page_for, report_data, sheets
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
    for _ in range(40):
        data = with_random_scores(data_for(name), rng)
        data = replace(data, long_texts=True)
        sentences, metrics = finding(data), to_json(data.findings)
        score, leads = data.outcome.scores[0], metrics["differences"]
        scale, n = 1 if score == "micro_f1" else 100, metrics["holdout"]["n"]
        rows = metrics["holdout"], metrics["topics_alone"], *metrics["baselines"].values()
        model, alone, trivial, tfidf = (scale * row[score] for row in rows)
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
            assert_quotes(success.replace("out of 1", ""), [n, model, *guess])
        for sentence, own in [(failure, model), (topics_fail, alone)]:
            if sentence:
                assert_quotes(sentence, [n, own, trivial] if own > 0 else [n])
        if rival:
            assert leads["model_over_tfidf"]["high"] < 0
            assert_quotes(rival, [tfidf, model])
        assert ("Its topics alone" in [row[0] for row in score_table(data).rows]) == separate
        seen.add((works, bool(topics_fail), bool(rival)))
    assert len(seen) >= 4


@pytest.mark.parametrize("seed", range(8))
def test_the_answer_and_the_gap_are_the_first_clear_rows_of_their_tables(seed):
    rng, better = np.random.default_rng(seed), ["high", "low"][seed // 4]
    case = reviews(500, seed, strength=[0, 0.25, -1, 1][seed % 4])
    case = case.with_summary(stability=rng.choice([0.3, 0.9, 0.9], 6))
    evidence = assess(case.scored, case.summary, REVIEW_THEMES)
    data, drivers = report_data(case, REVIEW_THEMES, better=better), evidence.drivers
    (answer, mean, by_region, *others), first = finding(data), opening(data)
    assert [row[1].split()[0] for row in ranking_table(data).rows] == list(drivers.table["theme"])
    assert mean.startswith(f"The average is {case.corpus.target.values.mean():.2f} stars (")
    clear = drivers.table[drivers.clear]
    assert clear.empty == (seed % 4 == 0) or seed % 4 == 1
    if clear.empty:
        assert "“" not in answer and "Fix" not in answer
    else:
        harms = (clear["impact"] < 0) == (better == "high")
        sides = clear[harms], clear[~harms]
        assert_quotes(answer, [abs(rows["impact"].iloc[0]) for rows in sides if len(rows)])
        assert [each.title for each in first.lists] == ["Fix first", "Keep doing"]
        for listing, rows, verb in zip(first.lists, sides, ("costs", "earns"), strict=True):
            assert [item.theme for item in listing.items] == list(rows["theme"][:3])
            for item, row in zip(listing.items, rows.itertuples(), strict=False):
                assert re.fullmatch(rf"{verb} {NUMBER} stars", item.figure) and item.quote
                sizes = [abs(row.impact), 100 * row.mention_share, abs(row.effect)]
                assert_quotes(f"{item.figure} {item.detail}", sizes)
                ways = {"high": ("lower", "higher"), "low": ("worse", "better")}[better]
                assert item.detail.endswith(ways[verb == "earns"])
        assert any("has the largest impact, but" in each for each in others) != drivers.clear[0]
    assert starting(others, rf"{clear['theme'].nunique() or 'None'} of 4 themes")
    assert ("Lower scores are better" in first.base) == (better == "low")
    gap, step = evidence.gaps.comparisons.iloc[0], evidence.gaps.table.iloc[0]
    assert step["p_adjusted"] < 0.05
    assert f"“{step['theme']}” with {step['side']} scores" in by_region
    sizes = [gap["mean"], gap["mean_against"], 100 * step["share"], 100 * step["share_against"]]
    assert ("does not clearly differ" in by_region) != (gap["p_adjusted"] < 0.05)
    if gap["p_adjusted"] < 0.05:
        sizes = [abs(gap["gap"]), *sizes, *[abs(step["contribution"])] * ("which" in by_region)]
        is_good = (gap["gap"] > 0) == (better == "high")
        assert first.gaps[0].figure.colour == ("good" if is_good else "bad")
    assert_quotes(by_region, sizes)
    assert_quotes(first.gaps[0].figure.value, [gap["gap"]])
    assert first.gaps[0].items[0].theme == step["theme"]


def test_praise_is_never_to_be_fixed_and_a_clear_link_is_never_denied():
    tones = {"higher": "praise", "lower": "complaint", "": "neutral"}
    topics = [replace(topic, sentiment=tones[topic.side]) for topic in REVIEW_THEMES]
    case = reviews()
    case = case.with_scored(
        predictions=replace(
            case.scored.predictions,
            mentions=(case.scored.mentions * [2, 4, 2, 4, 8, 8]).astype(np.uint8),
        )
    )
    fix, _ = opening(report_data(case, Themes(tuple(topics)), better="high")).lists
    assert [item.sentiment for item in fix.items] == ["complaint"] * 2
    fix, keep = opening(report_data(case, Themes(tuple(topics)), better="low")).lists
    assert not fix.items and [item.title for item in keep.items] == ["Neutral remarks on price"]
    topics[4:] = (replace(topic, dropped=True) for topic in topics[4:])
    assert "which end is good" in finding(report_data(case, Themes(tuple(topics)), better="low"))[0]


def test_without_a_better_end_nothing_is_called_a_fault():
    first = opening(data_for("number"))
    assert [each.title for each in first.lists] == ["With lower outcome", "With higher outcome"]
    assert not re.search("Fix|cost|earn", repr(first))


def test_of_two_labels_what_goes_with_the_worse_one_is_to_be_fixed():
    case = planted(n_labels=2)
    for better, worse in (("high", 0), ("low", 1)):
        fix, keep = opening(report_data(case, better=better)).lists
        assert fix.items[0].anchor == f"theme-{worse}-texts" != keep.items[0].anchor
        assert re.fullmatch(rf"adds {NUMBER} points to “label {worse}”", fix.items[0].figure)


def test_routing_opens_with_accuracy_automation_and_the_weakest_labels():
    case, data = planted(), data_for("labels")
    held_out, said = case.scored.split.held_out, case.scored.predictions
    actual, chosen = case.corpus.target.outcomes[held_out], said.chosen[held_out]
    right, first = (actual == chosen).all(axis=1), opening(data)
    accuracy, automated = first.figures
    assert_quotes(accuracy.value, [100 * right.mean()])
    row = next(row for row in data.label_errors.automation if row.precision == 0.9)
    sure = said.output[held_out].max(axis=1) >= row.threshold - 1e-9
    assert right[sure].mean() >= 0.9
    assert_quotes(f"{automated.value} {automated.caption}", [100 * sure.mean(), 90])
    weakest = np.argsort((actual & chosen).sum(axis=0) / actual.sum(axis=0))
    names = [f"label {number}" for number in weakest]
    assert [item.label for item in first.lists[0].items] == names
    assert [row[0] for row in ranking_table(data).rows] == names
    assert "clear link" not in " ".join(finding(data_for("150 labels in a tree")))


def test_long_documents_open_with_what_tells_their_labels_apart():
    first = opening(data_for("long documents"))
    signs = {each.title: each.items[0].title for each in first.lists}
    assert signs == {f"label {n}": f"w{12 * n}x, w{12 * n + 1}x, w{12 * n + 2}x" for n in range(3)}
    assert all(subject in first.answer.text for subject in signs.values())
    case = planted()
    assert not report_data(case).long_texts
    assert report_data(case.with_corpus(counts=4 * case.corpus.counts)).long_texts


def test_the_outcome_is_shown_over_time_and_the_last_period_against_the_first():
    corpus, saved = reviews().corpus, sheets(page_for("reviews"))
    means = [corpus.target.values[corpus.times == year].mean() for year in (2021, 2022, 2023)]
    assert opening(data_for("reviews")).gaps[1].trend.series[0][1] == pytest.approx(means)
    assert [row[2] for row in saved["stars-over-time"][1:]] == pytest.approx(means)
    span = saved["gap-by-time-2023-against-2021"]
    assert sum(row[span[0].index("contribution")] or 0 for row in span[1:]) == pytest.approx(
        means[2] - means[0]
    )


def test_a_model_that_predicts_nothing_says_so_as_a_caution():
    data = replace(report_data(planted().guessing()), long_texts=True)
    answer, failure, rival, *_ = finding(data)
    assert answer.startswith("No theme has a link")
    assert failure.startswith("The topics predict outcome no better than always guessing")
    assert rival.startswith("Simply counting words predicts better")
    assert render_report(data).split("</header>")[0].count('<p class="caution">') == 2
    routed = finding(replace(data, long_texts=False))[0]
    assert routed.startswith(failure) and "no part that is sure enough to automate" in routed


def test_a_constant_held_out_target_gives_no_verdict():
    case = planted("number")
    values = np.where(case.scored.split.held_out, 3.0, case.corpus.target.values)
    sentences = finding(report_data(case.with_target(values=values)))
    assert starting(sentences, "The 160 held-out texts all have one value of outcome")
    assert not starting(sentences, "On 160")


def test_a_winning_baseline_comes_before_the_models_score():
    case = planted("number")
    said = case.scored.predictions
    timid = case.with_scored(predictions=replace(said, output=(said.output + 9) / 4))
    _, _, first, second, *_ = finding(report_data(timid))
    assert "counting words predicts better" in first
    assert "the topics explain" in second


def test_what_bears_on_trust_is_among_the_first_sentences():
    case = planted(n_rows=200)
    case = case.with_corpus(groups=np.arange(200) // 8)
    sentences = finding(report_data(case, cautions=["A footer gives the target away."]))
    assert sentences[1] == "A footer gives the target away."
    assert sentences[2].startswith("The held-out texts come from only 10 groups")
    assert "associations, not causes" in opening(data_for("reviews")).limits[1].text
    assert starting(finding(data_for("edited")), "The texts do not support 1 theme .*: Parking")
    indicator = planted().corpus.target.labels.indicator.copy()
    indicator[:160, 1] |= indicator[:160, 2]
    indicator[:160, 2] = False
    unseen = planted().with_labels(indicator=indicator)
    assert starting(finding(report_data(unseen)), "1 of 3 labels could not be tested.*: label 2")
