"""Sentences as safe HTML, in which users' words are escaped and themes are links."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from markupsafe import Markup

from supertopics.report.formats import shorten
from supertopics.report.view import Data

# Users' text is escaped, so the only tags in a sentence are those that we put there.
_LINK_TAG = re.compile(r"</?a\b[^>]*>")
_NAME_LENGTH = 80


@dataclass(frozen=True)
class Sentence:
    """`caution` marks what a reader must know before trusting the rest."""

    html: Markup
    caution: bool = False

    @property
    def unlinked(self) -> Markup:
        """For a notebook, which has no cards to link to."""
        return Markup(_LINK_TAG.sub("", self.html))

    @property
    def text(self) -> str:
        """For the terminal."""
        return self.html.striptags()


def say(template: str, *values: object, caution: bool = False, **named: object) -> Sentence:
    """Fill in a template. Every value is escaped, unless it is Markup itself."""
    return Sentence(Markup(template).format(*values, **named), caution)


def bold(text: str) -> Markup:
    """A column, a label or a group."""
    return Markup("<b><bdi>{}</bdi></b>").format(shorten(text, _NAME_LENGTH))


def link(anchor: str | None, text: object) -> Markup:
    """Plain text where there is nothing to link to."""
    return Markup('<a href="#{}">{}</a>' if anchor else "{1}").format(anchor, text)


def theme(row: Data) -> Markup:
    """The theme, and the side, of a row of drivers or gaps."""
    name = Markup("<bdi>{}</bdi>").format(shorten(row["theme"], _NAME_LENGTH))
    named = Markup("“{}”").format(link(row["anchor"], name))
    if own := row.get("side_name"):
        # The figures that follow are the side's, so it is the subject of the sentence.
        side = Markup("“<bdi>{}</bdi>” (the {} side of {})")
        return side.format(shorten(own, _NAME_LENGTH), row["side"], named)
    return named + (Markup(" ({} side)").format(row["side"]) if row["side"] else "")


def listed(items: Iterable[Markup], most: int = 4) -> Markup:
    """As "a, b and c", or with the number of those beyond the first `most`."""
    names = list(items)
    if len(names) > most + 1:
        names[most:] = [Markup(f"{len(names) - most:,} more")]
    *first, last = names
    return Markup(", ").join(first) + " and " + last if first else last
