"""Makes ``python -m worksworn`` run the command line."""

from worksworn.interfaces.cli import main

main()
