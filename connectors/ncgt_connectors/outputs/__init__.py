"""Results as files: tables, graphs for Gephi, and the folder of a replay."""
