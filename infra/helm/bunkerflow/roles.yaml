# What each role runs and needs. These are facts of the product, so they are not values.
#   serves: `api` or `metrics`, on port 8080      only: the broker without which it has no work
#   uses: lake, kafka, audit                      secrets, busSecrets: its keys of the Secret
api:
  command: [bunkerflow, serve, --api-only, --host, 0.0.0.0, --port, "8080"]
  serves: api
  # Without it, the first start would print a generated password into the pod's log.
  secrets: [BUNKERFLOW_ADMIN_PASSWORD]
kafka-consumer:
  command: [bunkerflow, consume_kafka]
  serves: metrics
  only: kafka
  uses: [kafka]
relay:
  command: [bunkerflow, relay]
  serves: metrics
  uses: [kafka]
  busSecrets: [SERVICEBUS_SEND, SERVICEBUS_DEADLETTER]
landing:
  command: [bunkerflow, consume_servicebus]
  serves: metrics
  only: serviceBus
  busSecrets: [SERVICEBUS_LISTEN]
lake-writer:
  command: [bunkerflow, write_lake]
  serves: metrics
  uses: [lake]
matcher:
  command: [bunkerflow, match_deals]
  serves: metrics
  uses: [lake]
sealer:
  command: [bunkerflow, seal]
  serves: metrics
  uses: [audit]
webhooks:
  command: [bunkerflow, send_webhooks]
  serves: metrics
# Celery's probes go through Redis. So they decide only on readiness: a restart would not mend an outage.
celery-worker:
  command: [celery, -A, bunkerflow, worker]
  ready: [sh, -c, 'celery -A bunkerflow inspect ping --timeout 5 --destination "celery@`uname -n`"']
  uses: [lake, kafka]
  secrets: [REDIS_URL]
  busSecrets: [SERVICEBUS_LISTEN]
celery-beat:
  command: [celery, -A, bunkerflow, beat]
  ready: [python, -c, "import os, redis; redis.from_url(os.environ['REDIS_URL'], socket_timeout=5).ping()"]
  secrets: [REDIS_URL]
