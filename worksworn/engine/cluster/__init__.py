"""What changes when several machines share one log and no disk."""
