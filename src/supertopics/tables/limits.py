"""Bounds well above real use. Input beyond them is refused rather than left to fill the memory."""

MAX_CELL_CHARACTERS = 50_000_000
MAX_CLASSES = 2_000
MAX_JSON_DEPTH = 100
MAX_SHEET_CELLS = 200_000_000
MAX_UNPACKED_BYTES = 32 * 2**30
# Text packs about 4 to 1. A small archive may exceed the ratio, as repetitive test data does.
MAX_PACKING_RATIO = 200
ALWAYS_UNPACKED_BYTES = 256 * 2**20


def unpacked_limit(packed_bytes: int) -> int:
    return min(MAX_UNPACKED_BYTES, max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * packed_bytes))
