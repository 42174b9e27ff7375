"""A folder of Parquet files whose texts and counts stay on Dask workers."""
