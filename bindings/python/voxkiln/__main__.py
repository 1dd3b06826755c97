"""`python -m voxkiln` is the command."""

from .command import run_as_program

if __name__ == "__main__":
    run_as_program()
