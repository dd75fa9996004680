"""The features of a stretch of a shot, by which its genre is told."""
