"""Lets checks run on a change in the user's checkout, while everything that git writes goes to a scratch home."""
