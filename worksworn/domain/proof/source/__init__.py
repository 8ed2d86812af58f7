"""Reads changed source files for what no test run can show."""
