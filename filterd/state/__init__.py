"""The present state of every stream, and the events and metrics that tell of it."""
