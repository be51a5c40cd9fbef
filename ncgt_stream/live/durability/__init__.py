"""What outlasts the process: checkpoints and the journal."""
