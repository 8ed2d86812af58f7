"""Measures the proof of any change, with no task, agent or home. ``api.py`` has the public function."""
