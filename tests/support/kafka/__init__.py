"""Apache Kafka for the tests: `broker` runs one, `shared` shares it, and `client` is a test's way to it."""
