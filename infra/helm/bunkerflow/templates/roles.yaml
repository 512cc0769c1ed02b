{{- $brokers := dict "kafka" .Values.kafka.bootstrapServers "serviceBus" .Values.serviceBus.enabled }}
{{- range $name, $role := .Files.Get "roles.yaml" | fromYaml }}
{{- if or (not $role.only) (get $brokers ($role.only | default "")) }}
{{- $this := dict "root" $ "name" $name "role" $role }}
{{- $replicas := dig $name "replicas" 1 $.Values.roles | int }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "bunkerflow.metadata" $this | nindent 2 }}
spec:
  replicas: {{ $replicas }}
  {{- if has "audit" $role.uses }}
  {{- if and (gt $replicas 1) (not $.Values.audit.existingClaim) }}
    {{- fail "Several sealers need one folder: give audit.existingClaim a claim that is ReadWriteMany." }}
  {{- end }}
  # A second pod would wait for good for a volume that the first still has.
  strategy: { type: Recreate }
  {{- end }}
  selector:
    matchLabels:
      {{- include "bunkerflow.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "bunkerflow.selector" $this | nindent 8 }}
        {{- with $.Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      annotations:
        checksum/config: {{ sha256sum $.Values.config | quote }}
        {{- if $role.serves }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
        {{- end }}
    spec:
      serviceAccountName: {{ include "bunkerflow.name" $ }}-roles
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "bunkerflow.selector" $this | nindent 14 }}
      {{- include "bunkerflow.pod" $this | nindent 6 }}
          {{- if $role.serves }}
          ports:
            - { name: http, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /health/live, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /health/live, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          {{- end }}
          {{- if eq $role.serves "api" }}
          readinessProbe:
            httpGet: { path: /health/ready, port: http }
            timeoutSeconds: 8
          lifecycle:
            # Requests keep coming until every node has heard that the pod is going.
            preStop: { exec: { command: [sleep, "5"] } }
          {{- else if $role.ready }}
          readinessProbe:
            exec: { command: {{ toJson $role.ready }} }
            periodSeconds: 60
            timeoutSeconds: 30
          {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "bunkerflow.metadata" $this | nindent 2 }}
spec:
  # Not minAvailable, with which a role of one pod would block every drain. Its work waits in the database.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "bunkerflow.selector" $this | nindent 6 }}
{{- end }}
{{- end }}
