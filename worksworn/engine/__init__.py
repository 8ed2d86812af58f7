"""The application layer: turns a command into one transaction, and due work into calls on the ports."""
