"""A worker process, which receives, judges and gates its share of the streams. Start at stream_loop.py."""
