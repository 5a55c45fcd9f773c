"""`python -m livefeat`."""

from livefeat.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
