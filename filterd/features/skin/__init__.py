"""The features of an episode: the shape, volume and rhythm of skin, and its appearance."""
