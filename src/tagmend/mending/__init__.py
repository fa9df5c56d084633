"""From decisions and rules to a mended source."""
