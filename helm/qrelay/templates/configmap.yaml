apiVersion: v1
kind: ConfigMap
metadata: {{- include "qrelay.metadata" (list . "config") | nindent 2 }}
data: {{- include "qrelay.files" . | nindent 2 }}
