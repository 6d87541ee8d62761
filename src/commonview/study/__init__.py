"""From a config to a grid of files. Imports nothing heavy."""
