"""Pictures in, observations out. Nothing here knows a policy. Start at observer.py."""
