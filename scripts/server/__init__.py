"""The HTTP server behind `manyturn serve`. It imports no torch, so that a bundle is served without it."""
