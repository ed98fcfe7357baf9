"""`python -m ridgewalk`."""

from ridgewalk.cli import main

main()
