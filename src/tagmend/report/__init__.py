"""The report: plain data in, HTML out."""
