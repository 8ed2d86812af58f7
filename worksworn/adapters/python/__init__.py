"""Lets a checkout use the user's Python packages, while it imports its own code and installs into its own folder."""
