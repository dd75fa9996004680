"""Work on recordings, as fast as they decode: `scan`, `censor`, `index` and the scan report."""
