"""Running a model's independent jobs on threads or on Dask, with checkpoints."""
