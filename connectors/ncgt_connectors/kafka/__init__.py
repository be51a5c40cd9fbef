"""Apache Kafka as a source and an outlet, on kafka-python or, with the extra, confluent-kafka."""
