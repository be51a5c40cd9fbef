"""`python -m ncgt_stream` is the `ncgt` command."""

from ncgt_stream.cli import main

main()
