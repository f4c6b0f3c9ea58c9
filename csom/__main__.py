"""``python -m csom`` is the ``csom`` command."""

from csom.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
