"""The first screen of a tracked wave: what is new, what changed, and whether to trust the model."""

from markupsafe import Markup

from supertopics.report.formats import count, share_of_texts
from supertopics.report.scores import SCORES
from supertopics.report.sentences import Opening
from supertopics.report.sentences.gaps import gap
from supertopics.report.sentences.markup import Sentence, bold, say, theme
from supertopics.report.view.wave import WaveView


def wave_opening(view: WaveView) -> Opening:
    """Read from the first rows of the page's tables."""
    gaps = []
    if view.outcome:
        gaps = [gap(view.outcome.leading or view.outcome.comparisons[0], view.data["target"])]
    answer = Sentence(Markup(" ").join(part.html for part in (*_subject(view), _change(view))))
    return Opening(answer, gaps, _limits(view))


def _subject(view: WaveView) -> list[Sentence]:
    if not view.subjects:
        return [say("No new subject stands out.")] if view.compared else []
    first = view.subjects[0]
    before = first["share_before"]
    sentence = say(
        "{} is {}: it comes up in {} of texts{}.",
        theme(first),
        "a new subject" if first["is_new"] else "much commoner now",
        share_of_texts(first["share"]),
        "" if before is None else f", against {share_of_texts(before)} before",
    )
    return [sentence]


def _change(view: WaveView) -> Sentence:
    if not view.compared:
        most = max(view.themes, key=lambda row: row["share"])
        template = "The most mentioned theme is {}, in {} of texts."
        return say(template, theme(most), share_of_texts(most["share"]))
    if not view.changed:
        return say("None of the model’s themes clearly rose or fell.")
    first = view.changed[0]
    return say(
        "Of the model’s themes, {} changed most: it {} from {} of texts to {}.",
        theme(first),
        "rose" if first["change"] > 0 else "fell",
        share_of_texts(first["share_against"]),
        share_of_texts(first["share"]),
    )


def _limits(view: WaveView) -> list[Sentence]:
    data = view.data
    cautions = list(data["cautions"])
    if not data["trusted"] and data["predictions"]:
        cautions = [" ".join(["Do not rely on the model’s predictions for this wave.", *cautions])]
    sentences = [say("{}", caution, caution=True) for caution in cautions]
    if score := data["score"]:
        kind = SCORES[score["name"]]
        sentence = say(
            "On the wave’s {}, {} is {}{}.",
            count(data["read"]["labelled"], "labelled text"),
            kind.plain_noun,
            kind.plain(score["value"]),
            "" if score["before"] is None else f"; it was {kind.plain(score['before'])} in the fit",
        )
        sentences.append(sentence)
    if not view.compared:
        sentences.append(
            say("This model kept nothing to compare a wave with. Fit it again for that.")
        )
    elif data["trusted"] and data["predictions"]:
        template = "Nothing in this wave speaks against the model’s predictions of {}."
        sentences.append(say(template, bold(data["target"] or "its target")))
    return sentences
