# PostgreSQL, Redis and a shared volume. No broker.
image: { repository: registry.example/bunkerflow, tag: "1" }
lake: { existingClaim: bunkerflow-lake }
