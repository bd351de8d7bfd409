"""`python -m tracesql` is the `tracesql` command."""

from ._native import main

raise SystemExit(main())
