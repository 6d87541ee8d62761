"""`python -m commonview`."""

from commonview.cli import main

main()
