"""Scores as tables and as an HTML report."""
