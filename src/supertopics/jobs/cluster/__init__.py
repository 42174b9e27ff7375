"""Analyse a folder of Parquet files on Dask workers. `job` shows the steps."""

from supertopics.jobs.cluster.job import analyze_folder
from supertopics.jobs.cluster.survey import find_folder

__all__ = ["analyze_folder", "find_folder"]
