"""`python -m featsift` is the `featsift` command."""

from featsift.cli import main

main()
