"""The Protocol dock's page for each step."""
