"""The Auto-segment dock. It works on the labels that are open in the Label editor."""
