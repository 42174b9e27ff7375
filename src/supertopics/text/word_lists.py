"""Corrections to the packaged stop lists, by ISO 639-1 code."""

NEGATIONS = {"en": "not no never without nothing", "de": "nicht kein keine", "zh": "不 没 没有"}
JUDGEMENTS = {"en": "good great best well", "de": "gut", "zh": "好"}
CONTENT_WORDS = {"en": "bill interest fire system"}
FILLERS = {"en": "just does did"}
