"""The benchmark. scripts/bench runs it, and docs/performance.md gives its method."""
