"""The commands. Each module is named after the commands that it defines, and is imported only when one is run.

A command's docstring is its ``--help`` text. A paragraph that starts with a backspace escape is not rewrapped.
"""
