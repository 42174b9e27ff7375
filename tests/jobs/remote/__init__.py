"""A package, so that its cluster is closed when its tests are done."""
