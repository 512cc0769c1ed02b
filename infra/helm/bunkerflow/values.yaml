# docs/deployment.md explains the chart. No secret belongs in this file: lists named `secrets` hold names of variables,
# and each is a key of the Secret that `secretName` names. A role gets only those that it uses.

image:
  # Build the Dockerfile, and push it to a registry of your own. Both are required.
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# It must have DATABASE_URL, BUNKERFLOW_SECRET_KEY, BUNKERFLOW_ADMIN_PASSWORD and REDIS_URL.
secretName: bunkerflow

# The text of bunkerflow.toml. Changing it restarts every role.
config: ""

# Variables for every role and the migration job, such as BUNKERFLOW_LOG_LEVEL or OTEL_EXPORTER_OTLP_ENDPOINT.
settings: {}
secrets: []

lake:
  # Give one of these: an abfs:// or s3:// URI, or a claim that several pods can write (ReadWriteMany).
  uri: ""
  existingClaim: ""
  settings: {}
  secrets: []

serviceBus:
  # The Secret then needs SERVICEBUS_SEND, SERVICEBUS_LISTEN and SERVICEBUS_DEADLETTER.
  enabled: false

kafka:
  bootstrapServers: ""
  settings: {}
  secrets: []

# The volume for the audit log's key and last checkpoint. Uninstalling leaves it.
audit:
  existingClaim: ""
  storageClass: ""
  size: 1Gi

# For certificates and watched folders.
extraVolumes: []
extraVolumeMounts: []

service:
  type: ClusterIP
  port: 80

serviceAccount:
  annotations: {}

podLabels: {}
nodeSelector: {}
tolerations: []

resources:
  requests: { cpu: 50m, memory: 256Mi }
  limits: { cpu: "1", memory: 1Gi }

# Each takes `replicas`, `resources`, `settings` and `secrets`. The API is where sign-on's go, the worker the sources'.
roles:
  api:
    replicas: 2
    resources:
      requests: { cpu: 250m, memory: 512Mi }
      limits: { cpu: "2", memory: 2Gi }
  kafka-consumer: { replicas: 1 }
  relay: { replicas: 1 }
  landing: { replicas: 1 }
  lake-writer: { replicas: 1 }
  matcher: { replicas: 1 }
  sealer: { replicas: 1 }
  webhooks: { replicas: 1 }
  celery-worker:
    replicas: 1
    resources:
      requests: { cpu: 100m, memory: 512Mi }
      limits: { cpu: "2", memory: 2Gi }
  celery-beat: { replicas: 1 }
