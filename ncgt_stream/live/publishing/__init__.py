"""What is written to topics."""
