"""The graph: node ids, adjacency, ties, the window and decay. It knows nothing of communities."""
