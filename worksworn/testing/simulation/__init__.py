"""The deterministic simulator: the real engine on fake ports, in virtual time, with injected faults."""
