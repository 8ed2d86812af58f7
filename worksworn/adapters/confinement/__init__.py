"""The parts from which ``sandbox.py`` builds a confined command, and the credentials that agents do not get."""
