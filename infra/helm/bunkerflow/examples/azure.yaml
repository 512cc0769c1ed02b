# What infra/terraform makes, with Event Hubs as Kafka, a pulled ERP, alerts and sign-on.
image: { repository: registry.example/bunkerflow, tag: "1", pullSecrets: [registry] }

config: |
  [sources.erp.pull]
  url = "https://erp.example/odata/Trades"
  records = "$.value"
  auth = { kind = "bearer", token_env = "ERP_TOKEN" }

  [webhooks.operators]
  url = "https://alerts.example/bunkerflow"
  secret_env = "OPERATORS_SECRET"
  kinds = ["alerts"]

lake:
  uri: abfs://lake@acmeprod.dfs.core.windows.net/trades
  secrets: [AZURE_STORAGE_ACCOUNT_KEY]

serviceBus: { enabled: true }

kafka:
  bootstrapServers: acme-prod.example:9093
  settings: { KAFKA_SECURITY_PROTOCOL: SASL_SSL, KAFKA_SASL_USERNAME: $ConnectionString }
  secrets: [KAFKA_SASL_PASSWORD]

roles:
  api:
    settings:
      BUNKERFLOW_HTTPS: "true"
      BUNKERFLOW_PUBLIC_URL: https://bunkers.example
      BUNKERFLOW_ALLOWED_HOSTS: bunkers.example
      BUNKERFLOW_OIDC_ISSUER: https://login.example/tenant/v2.0
      BUNKERFLOW_OIDC_CLIENT_ID: bunkerflow
      BUNKERFLOW_OIDC_ROLES: bunker-operators=Operator
    secrets: [BUNKERFLOW_API_KEYS, BUNKERFLOW_OIDC_CLIENT_SECRET, ERP_TOKEN]
  landing: { replicas: 2 }
  webhooks: { secrets: [OPERATORS_SECRET] }
  celery-worker: { secrets: [ERP_TOKEN] }
