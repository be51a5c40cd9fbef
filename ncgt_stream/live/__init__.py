"""The live service: it reads a source for months, and loses nothing in a crash."""
