"""Git: its global options, and the subcommands that data alone cannot describe."""
