"""Downloading, building and storing datasets."""
