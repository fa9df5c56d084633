"""From a fitted method to suggestions, and from decisions to a mended file."""
