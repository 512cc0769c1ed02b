{{- $role := dict "command" (list "bunkerflow" "migrate" "--no-input") "isJob" true }}
{{- $this := dict "root" . "name" "migrate" "role" $role }}
# It runs before anything else of the release exists, so it uses neither its configuration nor its service account.
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "bunkerflow.metadata" $this | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 3
  template:
    metadata:
      labels:
        {{- include "bunkerflow.selector" $this | nindent 8 }}
    spec:
      restartPolicy: Never
      {{- include "bunkerflow.pod" $this | nindent 6 }}
