"""The job behind `supertopics name`: a language model names and describes a folder's topics."""

import os
from contextlib import closing
from dataclasses import replace

from supertopics.core import progress
from supertopics.core.errors import warn
from supertopics.core.terminal import counted, listed
from supertopics.core.themes import Themes, Topic
from supertopics.jobs.saved_run import SavedRun
from supertopics.text.naming.language_model import Brief, LanguageModel, Suggestion, suggest_names


def name_folder(folder: str | os.PathLike[str], url: str, model: str) -> Themes:
    """Rename the topics that the user hasn't named. The folder changes only once all are asked."""
    run = SavedRun.open(folder)
    themes = run.themes
    briefs = _briefs(run, themes)
    with closing(LanguageModel(url, model)) as writer:
        if not briefs:
            progress.say("Every topic has a name of your own, so nothing was sent.")
            return themes
        progress.say(_what_is_sent(list(briefs.values()), writer))
        suggestions = suggest_names(writer, briefs, themes)
    if unanswered := [number for number in briefs if number not in suggestions]:
        warn(
            f"{model} gave no usable name for {counted(len(unanswered), 'topic')}, whose names "
            f"stay: {listed(unanswered, quoted=False)}."
        )
    named = Themes(
        tuple(_named(topic, suggestions.get(n), themes) for n, topic in enumerate(themes))
    )
    run.write(named, topics_too=True)
    return named


def _briefs(run: SavedRun, themes: Themes) -> dict[int, Brief]:
    examples: dict[str, str] = {}
    if run.table is not None and run.table.find("example"):
        numbers, texts = (run.table.column(name).spellings() for name in ("topic", "example"))
        examples = {n.removesuffix(".0"): text for n, text in zip(numbers, texts, strict=True)}
    shown = run.outputs.report_data["topics"]
    return {
        number: Brief(shown[number]["words"], examples.get(str(number), ""), topic.side)
        for number, topic in enumerate(themes)
        if topic.named_by != "user" and not topic.dropped
    }


def _what_is_sent(briefs: list[Brief], writer: LanguageModel) -> str:
    quotes = any(brief.example for brief in briefs)
    return (
        f"Sending to {writer.model} at {writer.address}, for each of "
        f"{counted(len(briefs), 'topic')}: its top words"
        + (", its side" if any(brief.side for brief in briefs) else "")
        + (" and its example, which quotes one of your texts." if quotes else ". No text is sent.")
    )


def _named(topic: Topic, suggestion: Suggestion | None, themes: Themes) -> Topic:
    if suggestion is None:
        return topic
    # Other topics may have been merged into this one by its name.
    is_merged = any(other is not topic and other.subject == topic.subject for other in themes)
    return replace(
        topic,
        name=suggestion.name,
        theme=topic.subject if is_merged else topic.theme,
        suggested_name=suggestion.name,
        description=suggestion.description,
    )
