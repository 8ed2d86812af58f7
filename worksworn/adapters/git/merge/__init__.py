"""The ``Integrator`` port: merges commits, stages conflicts and moves branches."""
