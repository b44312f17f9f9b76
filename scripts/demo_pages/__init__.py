"""The tabs of `manyturn demo`. Whatever a visitor types or a file holds is shown as text."""
