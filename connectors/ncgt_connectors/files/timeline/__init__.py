"""From edges to steps: sorting a log, comparing snapshots, and playing them at a pace."""
