from supertopics.core.options import DETECT
from supertopics.tables.columns.targets import parse_target, target_columns_of


def target_from_values(values, *, name="target", task="auto", options=DETECT):
    """The target, and its notes as they are worded."""
    notes = []
    target = parse_target(target_columns_of(values, name), task, options, notes)
    return target, list(map(str, notes))
