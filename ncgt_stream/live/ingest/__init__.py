"""From a source's messages to the engine's batches."""
