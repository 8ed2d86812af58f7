"""Draws results, tables and progress in the terminal."""
