"""What users see of a partition over time: community ids and lifecycle events."""
