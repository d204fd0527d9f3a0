"""The Expression catalogue dock."""
