"""Runs the command line as `python -m filterd`."""

from filterd.cli import main

if __name__ == "__main__":
    main()
