# BunkerFlow on one machine with a process per role, fed by the simulated systems. See docs/deployment.md.
# Every password and key here is public, so ports are published on loopback only.
name: bunkerflow

x-role: &role
  image: bunkerflow:local
  pull_policy: never
  init: true
  restart: unless-stopped
  # The home holds the lake, which the lake writer fills and the Celery worker reconciles, and the sealer's key.
  volumes: [home:/data]
  environment: &settings
    DATABASE_URL: postgres://bunkerflow:bunkerflow@postgres/bunkerflow
    REDIS_URL: redis://redis:6379/0
    KAFKA_BOOTSTRAP_SERVERS: redpanda:29092
    # The emulator has one key.
    SERVICEBUS_SEND: &emulator Endpoint=sb://servicebus;SharedAccessKeyName=RootManageSharedAccessKey;SharedAccessKey=SAS_KEY_VALUE;UseDevelopmentEmulator=true
    SERVICEBUS_LISTEN: *emulator
    SERVICEBUS_DEADLETTER: *emulator
    BUNKERFLOW_DEMO_URL: http://api:8080
  depends_on: &schema
    migrate: { condition: service_completed_successfully }

x-brokers: &brokers
  <<: *schema
  kafka-topics: { condition: service_completed_successfully }
  servicebus-ready: { condition: service_completed_successfully }

x-patience: &patience
  interval: 10s
  timeout: 10s
  retries: 3
  start_period: 90s

x-live: &live
  <<: *patience
  test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8081/health/live')"]

x-sql-server: &sql-server
  ACCEPT_EULA: "Y"
  MSSQL_SA_PASSWORD: Local-dev-only-1

services:
  api:
    <<: *role
    command: bunkerflow serve --api-only --demo --host 0.0.0.0 --port 8080
    environment:
      <<: *settings
      BUNKERFLOW_API_KEYS: local-dev-key
      BUNKERFLOW_ADMIN_PASSWORD: local-dev-password
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8080/health/ready')"]

  kafka-consumer:
    <<: *role
    command: bunkerflow consume_kafka --metrics-host 0.0.0.0 --metrics-port 8081
    depends_on: *brokers
    healthcheck: *live

  relay:
    <<: *role
    command: bunkerflow relay --metrics-host 0.0.0.0 --metrics-port 8081
    depends_on: *brokers
    healthcheck: *live

  landing:
    <<: *role
    command: bunkerflow consume_servicebus --metrics-host 0.0.0.0 --metrics-port 8081
    depends_on: *brokers
    ports: ["127.0.0.1:8081:8081"]
    healthcheck: *live

  lake-writer:
    <<: *role
    command: bunkerflow write_lake --metrics-host 0.0.0.0 --metrics-port 8081
    healthcheck: *live

  matcher:
    <<: *role
    command: bunkerflow match_deals --metrics-host 0.0.0.0 --metrics-port 8081
    healthcheck: *live

  sealer:
    <<: *role
    command: bunkerflow seal --metrics-host 0.0.0.0 --metrics-port 8081
    healthcheck: *live

  webhooks:
    <<: *role
    command: bunkerflow send_webhooks --metrics-host 0.0.0.0 --metrics-port 8081
    healthcheck: *live

  celery-worker:
    <<: *role
    command: celery -A bunkerflow worker
    depends_on:
      redis: { condition: service_healthy }
      api: { condition: service_healthy }
      servicebus-ready: { condition: service_completed_successfully }
    healthcheck:
      <<: *patience
      interval: 30s
      timeout: 20s
      test: [CMD-SHELL, 'celery -A bunkerflow inspect ping --timeout 5 --destination "celery@$$(uname -n)"']

  celery-beat:
    <<: *role
    command: celery -A bunkerflow beat
    depends_on:
      redis: { condition: service_healthy }
      celery-worker: { condition: service_started }
    # Beat answers no probe. This shows only that it can reach Redis.
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import os, redis; redis.from_url(os.environ['REDIS_URL'], socket_timeout=5).ping()"]

  # Steps that run once. Every role waits for the first, so it is the one that builds the image.

  migrate:
    <<: *role
    build: .
    restart: "no"
    command: bunkerflow migrate --no-input
    depends_on:
      postgres: { condition: service_healthy }

  kafka-topics:
    image: &redpanda redpandadata/redpanda:v25.3.9
    entrypoint: rpk topic create --if-not-exists --partitions 3 -X brokers=redpanda:29092
    command: [bunker.trades.raw, bunkerflow.workflow.events, bunkerflow.resource.events]
    depends_on:
      redpanda: { condition: service_healthy }

  # The emulator's image has no shell and no HTTP client, so its health is asked from here.
  servicebus-ready:
    image: curlimages/curl:8.11.1
    command: --silent --show-error --fail --retry 90 --retry-delay 2 --retry-all-errors http://servicebus:5300/health
    depends_on: [servicebus]

  # What it runs on.

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: bunkerflow
      POSTGRES_PASSWORD: bunkerflow
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      <<: *patience
      interval: 2s
      # Over TCP, because the server that sets the database up answers on the socket too.
      test: pg_isready --host 127.0.0.1 --username bunkerflow

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    # It holds no work, so it needs no disk. An evicted key would break Celery's queue.
    command: [redis-server, --save, "", --maxmemory-policy, noeviction]
    ports: ["127.0.0.1:6379:6379"]
    healthcheck:
      <<: *patience
      interval: 2s
      test: redis-cli ping

  redpanda:
    image: *redpanda
    restart: unless-stopped
    # Not --mode dev-container, which turns fsync off.
    command: >
      redpanda start --smp 1 --memory 1G --reserve-memory 0M --overprovisioned --check=false
      --kafka-addr internal://0.0.0.0:29092,host://0.0.0.0:9092
      --advertise-kafka-addr internal://redpanda:29092,host://127.0.0.1:9092
      --set redpanda.enable_metrics_reporter=false
    ports: ["127.0.0.1:9092:9092"]
    volumes: [redpanda:/var/lib/redpanda/data]
    healthcheck:
      <<: *patience
      interval: 2s
      test: rpk cluster health --exit-when-healthy

  servicebus:
    image: mcr.microsoft.com/azure-messaging/servicebus-emulator:1.1.2
    restart: unless-stopped
    environment:
      <<: *sql-server
      SQL_SERVER: sql-server
    ports: ["127.0.0.1:5672:5672"]
    volumes: ["./infra/servicebus-emulator.json:/ServiceBus_Emulator/ConfigFiles/Config.json:ro"]
    depends_on:
      sql-server: { condition: service_healthy }

  sql-server:
    image: mcr.microsoft.com/mssql/server:2022-latest
    platform: linux/amd64
    restart: unless-stopped
    environment: *sql-server
    healthcheck:
      <<: *patience
      test: /opt/mssql-tools18/bin/sqlcmd -C -U sa -P "$$MSSQL_SA_PASSWORD" -Q "SELECT 1"

volumes:
  home:
  postgres:
  redpanda:
