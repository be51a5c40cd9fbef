"""Social feeds as they really come: Bluesky's Jetstream, and Debezium's changes to a follows table."""
