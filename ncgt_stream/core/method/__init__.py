"""NC-GT, kept incrementally: the community tree, the initial division, the game, and the blocks."""
