"""A camera, footage and a subscriber, to show the daemon at work with nothing else installed."""
