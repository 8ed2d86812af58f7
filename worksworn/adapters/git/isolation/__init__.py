"""Lends a checkout to an unconfined program with a private git directory, and takes the result back afterwards."""
