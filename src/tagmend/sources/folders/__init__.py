"""Data in several files: a folder of documents, each of which is a row, or the shards of a table.

`listing` finds the files, and `choosing` tells which of them hold the rows. For documents:

- `front_matter` finds a page's keys, `records` reads each file, and `table` decides which are rows.
- `tag_keys`, `inline_tags` and `inheritance` find the tags, which `tags` puts together.
- `sites` tells which generator builds the pages, since that decides how strings are split.
- `retagging` writes one file again, with the help of `syntax`.

`shards` reads and writes several tables as one.
"""
