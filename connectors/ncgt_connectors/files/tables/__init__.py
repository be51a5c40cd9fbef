"""From rows and columns to checked edges: the role of each column, and the spelling of its values."""
