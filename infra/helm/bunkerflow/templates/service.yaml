{{- $api := dict "root" . "name" "api" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "bunkerflow.metadata" $api | nindent 2 }}
spec:
  type: {{ .Values.service.type }}
  ports:
    - { name: http, port: {{ .Values.service.port }}, targetPort: http }
  selector:
    {{- include "bunkerflow.selector" $api | nindent 4 }}
