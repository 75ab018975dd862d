"""``python -m survcpm``."""

from survcpm.cli import run

if __name__ == "__main__":
    run()
