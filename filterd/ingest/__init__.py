"""Sources in, upright pictures with sound timestamps out."""
