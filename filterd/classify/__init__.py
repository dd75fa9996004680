"""The classifiers that filterd trains itself, and the files that they are kept in."""
