"""Checkpoints, pipelines, decoding and messages."""
