apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "bunkerflow.metadata" (dict "root" . "name" "roles") | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "bunkerflow.metadata" (dict "root" . "name" "config") | nindent 2 }}
data:
  bunkerflow.toml: {{ toJson .Values.config }}
{{- if not .Values.audit.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "bunkerflow.metadata" (dict "root" . "name" "audit") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep # it may have the only copy of the signing key
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.audit.storageClass }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources:
    requests: { storage: {{ .Values.audit.size | quote }} }
{{- end }}
