"""The Protocol dock, which leads through a study step by step."""
