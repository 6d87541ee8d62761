"""A researcher's own tables."""
