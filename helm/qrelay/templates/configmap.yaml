apiVersion: v1
kind: ConfigMap
metadata: {{- include "qrelay.metadata" (list . "config") | nindent 2 }}
data:
  qrelay.yaml: | {{- toYaml .Values.config | nindent 4 }}
