"""Scores tagmend and cleanlab side by side. Run `python -m benchmarks --help`."""
