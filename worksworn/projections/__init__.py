"""The views, as pure functions of the log: the board, the queue, the inbox, timelines and due work."""
