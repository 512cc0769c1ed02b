name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run

  compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: docker compose build
      - run: docker compose up --detach --wait --wait-timeout 600

      - name: A trade from Kafka and a pulled one cross the bus and reach the lake
        run: |
          scripts/seed-kafka.sh
          for source in port-telemetry erp; do
            until curl --silent --header 'X-Api-Key: local-dev-key' "127.0.0.1:8080/events?sourceSystem=$source" |
              jq --exit-status '.data.count >= 3'; do sleep 2; done
          done
          until curl --silent 127.0.0.1:8081/metrics | grep '^bunkerflow_lake_backlog_events 0'; do sleep 2; done
          docker compose exec -T celery-worker bunkerflow reconcile
        timeout-minutes: 5

      # The tests empty the brokers, and need the emulator's ten connections for themselves.
      - run: docker compose stop api kafka-consumer relay landing lake-writer matcher celery-worker celery-beat
      # The tests of gaps stay with Apache Kafka, in the other job, since they rely on its timers and topic ids.
      - name: The broker tests, against Redpanda, the emulator and Redis
        run: scripts/test.sh tests/bunkerflow/messaging --numprocesses 0 --ignore tests/bunkerflow/messaging/transports/test_kafka_gaps.py
        env:
          TEST_KAFKA: 127.0.0.1:9092
          TEST_REDIS: redis://127.0.0.1:6379/1
          TEST_SERVICEBUS: Endpoint=sb://127.0.0.1;SharedAccessKeyName=RootManageSharedAccessKey;SharedAccessKey=SAS_KEY_VALUE;UseDevelopmentEmulator=true

      - if: failure()
        run: docker compose logs --tail 200
