"""Measurements, each run as `python -m benchmarks.FOLDER.NAME CORPUS`."""

import filterd  # noqa: F401  (limits the libraries' thread pools, which must precede NumPy's import)
