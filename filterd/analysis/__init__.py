"""Pictures in, events out. Start at analyzer.py."""
