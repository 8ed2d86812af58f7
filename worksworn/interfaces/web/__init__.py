"""The HTTP API, the board's pages, the webhook and the schedules.

This package reads and changes state only through the public ``Engine``, which decides whether each command is allowed.
It also imports a few private names: ``validation`` and ``json_schema`` to parse and describe JSON, and some view types
and constants that ``worksworn`` does not export.
"""
