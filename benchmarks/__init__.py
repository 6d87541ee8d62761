"""commonview beside its peers. Run `make bench`."""
