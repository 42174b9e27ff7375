"""Analyse a folder of Parquet files on Dask workers. `job` shows the steps."""

from supertopics.cluster.job import analyze_folder
from supertopics.cluster.survey import find_folder

__all__ = ["analyze_folder", "find_folder"]
