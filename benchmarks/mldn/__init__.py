"""The MLDN paper's experiments. Run `python -m benchmarks.mldn --help`."""
