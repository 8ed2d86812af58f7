"""The write side: turns a command into one transaction on the log."""
