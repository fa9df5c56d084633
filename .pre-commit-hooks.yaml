- id: tagmend-check
  name: check tags
  description: Checks the tags of new and changed rows. Give the model and the data as args.
  entry: tagmend check --staged
  language: python
  # The command reads the data that the args name. The files only tell it which rows are meant.
  require_serial: true
  # A name that starts with a hyphen would be taken for an option.
  exclude: ^-
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
