"""Makes the test runs and reads the files from which ``domain.proof`` judges a change."""
