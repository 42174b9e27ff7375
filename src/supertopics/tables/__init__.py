"""Files and frames to texts, targets and ids; results to files."""

from supertopics.core.atomic import finish_interrupted_commit, replacing_file, replacing_files
from supertopics.core.options import ReadOptions
from supertopics.core.terminal import printable
from supertopics.tables.columns.targets import TargetCells
from supertopics.tables.corpus import corpus_from_values, read_corpus, read_corpus_batches
from supertopics.tables.formats.arrow import as_pandas
from supertopics.tables.formats.parquet import parquet_parts
from supertopics.tables.formats.streams import read_lines
from supertopics.tables.sources import read_table
from supertopics.tables.table import Table
from supertopics.tables.writing import check_writable, write_table, write_table_batches

__all__ = [
    "ReadOptions",
    "Table",
    "TargetCells",
    "as_pandas",
    "check_writable",
    "corpus_from_values",
    "finish_interrupted_commit",
    "parquet_parts",
    "printable",
    "read_corpus",
    "read_corpus_batches",
    "read_lines",
    "read_table",
    "replacing_file",
    "replacing_files",
    "write_table",
    "write_table_batches",
]
