"""The groups of options that commands share, and the options file."""
