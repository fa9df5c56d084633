"""A language model as a reader of rows: behind a server, or through a folder of text files."""
