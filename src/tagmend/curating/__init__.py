"""What the owner of a tag set decides: its rules, its vocabulary, and what may change unasked."""
