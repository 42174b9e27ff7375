"""How far the answer can be trusted. Cautions come first."""

from collections.abc import Iterator

from markupsafe import Markup

from supertopics.report.formats import count
from supertopics.report.sentences.markup import Sentence, bold, link, listed, say, theme
from supertopics.report.sentences.verdicts import verdicts
from supertopics.report.view import View
from supertopics.report.view.drivers import Ranking

# With fewer groups than this, a result says more about these groups than about others.
_FEW_GROUPS = 30


def limits(view: View) -> list[Sentence]:
    """Everything that the first screen says besides the answer."""
    data = view.data
    cautions = [*data["cautions"], *(data["drivers"]["cautions"] if data["drivers"] else ())]
    sentences = [
        *(say("{}", caution, caution=True) for caution in dict.fromkeys(cautions)),
        *_testing(view),
        *_untested(view),
        *_links(view),
    ]
    if sampled := data["about"]["sampled_from"]:
        sizes = count(data["n_texts"], "text"), count(sampled, "row")
        sentences.append(say("This page is drawn from a sample of {} out of {}.", *sizes))
    return sorted(sentences, key=lambda sentence: not sentence.caution)


def _testing(view: View) -> Iterator[Sentence]:
    data, target = view.data, bold(view.data["target"])
    if data["outcome"] is None:
        yield say("There was no target, so nothing was predicted.")
    elif not data["n_held_out"]:
        yield say(
            "No rows were held out, so nothing has been tested on unseen texts.", caution=True
        )
    elif data["held_out_alike"]:
        template = "{} does not vary in the {}, so they cannot show whether the topics predict it."
        yield say(template, target, count(data["n_held_out"], "held-out text"), caution=True)
    elif view.scores is None:
        yield say("The topics were found without seeing {}, and do not predict it.", target)
    else:
        yield from verdicts(data, view.scores)
        if view.scores.model["intervals"] is None:
            yield say("Too few rows or groups were held out to say how sure this is.", caution=True)


def _untested(view: View) -> Iterator[Sentence]:
    data, n_groups = view.data, view.data["n_held_out_groups"]
    if n_groups and n_groups < _FEW_GROUPS:
        template = "The held-out texts come from only {}, and other groups may behave differently."
        yield say(template, count(n_groups, "group"), caution=True)
    if labels := view.untested_labels:
        template = "{} of {} could not be tested, as too few held-out texts have {}: {}."
        them, names = "it" if len(labels) == 1 else "them", (bold(each["title"]) for each in labels)
        sizes = count(len(labels)), count(len(view.labels), "label")
        yield say(template, *sizes, them, listed(names, 3))
    if codes := data["unsupported_codes"]:
        template = "The texts do not support {} of the codebook: {}."
        themes = link("unsupported", count(len(codes), "theme"))
        yield say(template, themes, listed(map(bold, codes), 3), caution=True)


def _links(view: View) -> Iterator[Sentence]:
    data, ranking = view.data, view.ranking
    if ranking and ranking.measured:
        yield from _passed_over(ranking)
        drivers = ranking.drivers
        linked, noun, among = drivers["n_clear_themes"], "theme", len(view.themes)
        kind = "held-out text" if drivers["held_out_only"] else "labelled text"
        texts = count(drivers["n_rows"], kind)
        texts += f" from {count(drivers['n_units'], 'group')}" if data["grouped"] else ""
    elif data["share_effects"]["n_tests"]:
        linked = sum(any(e["significant"] for e in topic["effects"]) for topic in view.topics)
        noun, among, texts = "topic", len(view.topics), count(data["n_held_out"], "held-out text")
    else:
        return
    controls = (
        Markup(", given {}").format(listed(map(bold, data["controls"]))) if data["controls"] else ""
    )
    yield say(
        "{} of {} {} a clear link with {} in {}{}.{}",
        linked or "None",
        count(among, noun),
        "has" if linked <= 1 else "have",
        bold(data["target"]),
        texts,
        controls,
        " These are associations, not causes." if linked else "",
    )


def _passed_over(ranking: Ranking) -> Iterator[Sentence]:
    """Why the table's first row is not the headline."""
    first = ranking.rows[0]
    if ranking.clear and not first["clear"]:
        why = "another run does not find that theme" if first["unstable"] else "that may be chance"
        yield say("{} has the largest impact, but {}.", theme(first), why)
