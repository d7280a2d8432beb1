"""A study on disk: its file, its standing, and the sheets of rounds measured elsewhere."""
