"""The stored form of an engine, which docs/format.md describes."""
