"""The experiments of the LeD paper. docs/benchmarks/papers.md gives the commands."""
