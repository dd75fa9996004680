"""The inference process, which runs the large model for all of a daemon's processes on one machine."""
