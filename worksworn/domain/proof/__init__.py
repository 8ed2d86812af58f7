"""Decides what a change's test runs and its diff prove. The engine makes the runs, and passes their results in."""
