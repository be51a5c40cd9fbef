"""A reader for each format. All of them give a `Table`."""
