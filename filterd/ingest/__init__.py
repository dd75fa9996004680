"""Reads sources, and gives upright pictures with reliable timestamps."""
