"""The `manyturn` command."""
