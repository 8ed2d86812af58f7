"""Text output for the terminal: tasks, merge jobs, tables and live progress."""
