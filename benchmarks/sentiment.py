"""Teach the default encoders' sentiment heads, and write them into the package.

    python -m benchmarks.sentiment

Run it after a change to sentiments.tsv or to how those encoders are run. It saves each fit the
encoding of the examples; `benchmarks.agreement` measures the result.
"""

from functools import partial
from pathlib import Path

import numpy as np

from supertopics.models.passages import sentiment
from supertopics.models.passages.reading import Reader, Resources
from supertopics.text.cleaning.rules import TextRules
from supertopics.text.tokens.tokenizer import Tokenizer


def main() -> None:
    heads = {}
    for language in ("en", "de"):
        reader = Reader.open(None, TextRules(Tokenizer([language])))
        taught = sentiment.Sentiments.teach(partial(reader.tones, resources=Resources()))
        heads[str(reader.tone_key)] = taught.as_array()
    np.savez(Path(sentiment.__file__).with_name(sentiment.READY_TAUGHT), **heads)


if __name__ == "__main__":
    main()
