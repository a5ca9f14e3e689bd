"""The commands and their options. Each imports its own work, so that `--help` answers at once."""
