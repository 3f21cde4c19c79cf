"""One module for each subcommand of bench.py."""
