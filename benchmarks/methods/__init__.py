"""Compares classifiers on equal terms, under any noise. See docs/benchmarks/prediction.md."""
