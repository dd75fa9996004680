"""The descriptors of a shot, by which the archive is searched."""
