"""Did the mending help? Three models, scored on rows that none of them saw."""
