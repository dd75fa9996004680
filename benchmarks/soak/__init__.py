"""An hour of streams under random faults."""
