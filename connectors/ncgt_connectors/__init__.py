"""Sources and sinks that ship with ncgt-stream: files, snapshots, Kafka and social feeds."""
