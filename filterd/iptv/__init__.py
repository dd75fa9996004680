"""A provider's playlist: read, cleared of its login, and played one channel at a time."""
