{{/* Short enough for the longest role's name to follow within 63 characters. */}}
{{- define "bunkerflow.name" -}}
{{- $name := ternary .Release.Name (printf "%s-bunkerflow" .Release.Name) (contains "bunkerflow" .Release.Name) -}}
{{- $name | trunc 48 | trimSuffix "-" -}}
{{- end }}

{{/* The templates below take a dict of `root`, the role's `name`, and its entry of roles.yaml as `role`. */}}

{{- define "bunkerflow.selector" -}}
app.kubernetes.io/name: bunkerflow
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .name }}
{{- end }}

{{- define "bunkerflow.metadata" -}}
name: {{ include "bunkerflow.name" .root }}-{{ .name }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "bunkerflow.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
{{- end }}

{{/* With a database, a secret key and a lake named, a process needs no home, and writes only to /tmp. */}}
{{- define "bunkerflow.env" -}}
{{- $values := .root.Values -}}
{{- if eq (empty $values.lake.uri) (empty $values.lake.existingClaim) -}}
  {{- fail "Give either lake.uri or lake.existingClaim." -}}
{{- end -}}
{{- $settings := dict "BUNKERFLOW_LAKE" ($values.lake.uri | default "/data/lake") -}}
{{- $secrets := concat (list "DATABASE_URL" "BUNKERFLOW_SECRET_KEY") (.role.secrets | default list) -}}
{{- $sections := list $values -}}
{{- if not .role.isJob -}}
  {{- $_ := set $settings "BUNKERFLOW_CONFIG" "/etc/bunkerflow/bunkerflow.toml" -}}
{{- end -}}
{{- if has "audit" .role.uses -}}
  {{- $_ := set $settings "BUNKERFLOW_AUDIT_FOLDER" "/audit/keys" -}}
{{- end -}}
{{- if has "lake" .role.uses -}}
  {{- $sections = append $sections $values.lake -}}
{{- end -}}
{{- if and (has "kafka" .role.uses) $values.kafka.bootstrapServers -}}
  {{- $_ := set $settings "KAFKA_BOOTSTRAP_SERVERS" $values.kafka.bootstrapServers -}}
  {{- $sections = append $sections $values.kafka -}}
{{- end -}}
{{- if $values.serviceBus.enabled -}}
  {{- $secrets = concat $secrets (.role.busSecrets | default list) -}}
{{- end -}}
{{- range append $sections (get $values.roles .name | default dict) -}}
  {{- $settings = mergeOverwrite $settings (.settings | default dict) -}}
  {{- $secrets = concat $secrets (.secrets | default list) -}}
{{- end -}}
{{- range $name, $value := $settings }}
  {{- if regexMatch "^(DATABASE_URL|REDIS_URL|SERVICEBUS_.*)$|(PASSWORD|SECRET|TOKEN|_KEYS?|CONNECTION_STRING)$" $name }}
    {{- fail (printf "%s is a secret. Put it in the Secret, and its name in a list of `secrets`." $name) }}
  {{- end }}
- name: {{ $name | quote }}
  {{- /* Kubernetes reads $$ as $, and would expand $(NAME). */}}
  value: {{ $value | replace "$" "$$" | quote }}
{{- end }}
{{- range uniq $secrets }}
- name: {{ . | quote }}
  valueFrom:
    secretKeyRef: { name: {{ $values.secretName | quote }}, key: {{ . | quote }} }
{{- end }}
{{- end }}

{{/* What every pod has. It ends inside the container, so that a caller can add probes. */}}
{{- define "bunkerflow.pod" -}}
{{- $values := .root.Values -}}
{{- $name := include "bunkerflow.name" .root -}}
{{- $hasLakeVolume := and (has "lake" .role.uses) $values.lake.existingClaim -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
volumes:
  - { name: tmp, emptyDir: {} }
  {{- if not .role.isJob }}
  - { name: config, configMap: { name: {{ $name }}-config } }
  {{- end }}
  {{- if $hasLakeVolume }}
  - { name: lake, persistentVolumeClaim: { claimName: {{ $values.lake.existingClaim | quote }} } }
  {{- end }}
  {{- if has "audit" .role.uses }}
  - name: audit
    persistentVolumeClaim: { claimName: {{ $values.audit.existingClaim | default (printf "%s-audit" $name) | quote }} }
  {{- end }}
  {{- range $values.extraVolumes }}
  - {{ toJson . }}
  {{- end }}
containers:
  - name: {{ .name }}
    {{- $repository := required "Set image.repository to where you have pushed the image." $values.image.repository }}
    image: {{ printf "%s:%s" $repository (required "Set image.tag." $values.image.tag) | quote }}
    imagePullPolicy: {{ $values.image.pullPolicy }}
    command: {{ toJson .role.command }}
    {{- if eq .role.serves "metrics" }}
    args: [--metrics-host, 0.0.0.0, --metrics-port, "8080"]
    {{- end }}
    env:
      {{- include "bunkerflow.env" . | trim | nindent 6 }}
    resources: {{ mergeOverwrite (deepCopy $values.resources) (dig .name "resources" dict $values.roles) | toJson }}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: { drop: [ALL] }
    volumeMounts:
      - { name: tmp, mountPath: /tmp }
      {{- if not .role.isJob }}
      - { name: config, mountPath: /etc/bunkerflow, readOnly: true }
      {{- end }}
      {{- if $hasLakeVolume }}
      - { name: lake, mountPath: /data }
      {{- end }}
      {{- if has "audit" .role.uses }}
      - { name: audit, mountPath: /audit }
      {{- end }}
      {{- range $values.extraVolumeMounts }}
      - {{ toJson . }}
      {{- end }}
{{- end }}
