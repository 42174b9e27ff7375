"""Bounds well above real use. Input beyond them is refused rather than left to fill the memory."""

from supertopics.core.errors import InputError

MAX_CELL_CHARACTERS = 50_000_000
MAX_CLASSES = 2_000
MAX_JSON_DEPTH = 100
# For SPSS and Stata. calamine sets the same limit for a sheet.
MAX_CELLS = 100_000_000
MAX_DOCUMENT_BYTES = 500 * 10**6
MAX_PDF_PAGES = 10_000
# For the formats that are parsed in memory, at several times their size.
MAX_WHOLE_FILE_BYTES = 2 * 10**9
MAX_UNPACKED_BYTES = 32 * 2**30
# Text packs about 4 to 1. A small archive may exceed the ratio, as repetitive test data does.
MAX_PACKING_RATIO = 200
ALWAYS_UNPACKED_BYTES = 256 * 2**20


def unpacked_limit(packed_bytes: int) -> int:
    """The most bytes that an archive of this size may hold."""
    return min(MAX_UNPACKED_BYTES, max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * packed_bytes))


def check_file_size(name: str, size: int) -> None:
    """Refuse a file that is too large to be parsed in memory."""
    if size > MAX_WHOLE_FILE_BYTES:
        raise InputError(
            f"{name} is larger than the limit of {MAX_WHOLE_FILE_BYTES // 10**6:,} MB for its "
            "format. Export it as CSV or Parquet."
        )
