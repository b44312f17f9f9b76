"""Measuring an assistant by whole conversations with a simulated user. Nothing here needs torch."""

from manyturn.modeling.simulation.run import TODAY, Simulation, Transcript, simulate

__all__ = ["TODAY", "Simulation", "Transcript", "simulate"]
