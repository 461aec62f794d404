{{- if .Values.serviceMonitor.enabled }}
apiVersion: v1
kind: Service
metadata: {{- include "qrelay.metadata" (list . "metrics" (dict "app.kubernetes.io/component" "metrics")) | nindent 2 }}
spec:
  clusterIP: None
  {{- /* A pod that is not ready is the one whose metrics are wanted. */}}
  publishNotReadyAddresses: true
  selector: {{- include "qrelay.selector" . | nindent 4 }}
  ports:
    - { name: http, port: 8080, targetPort: http }
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "qrelay.metadata" (list . "metrics" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "qrelay.selector" . | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - { port: http, path: /metrics, interval: {{ .Values.serviceMonitor.interval }} }
{{- end }}
{{- if .Values.prometheusRule.enabled }}
{{- $own := printf "namespace=%q,job=\"%s-metrics\"" .Release.Namespace (include "qrelay.name" .) }}
{{- $rules := .Files.Get "monitoring/rules.yaml" | replace "job!=\"\"" $own }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "qrelay.metadata" (list . "alerts" .Values.prometheusRule.labels) | nindent 2 }}
spec: {{- replace "docs/monitoring.md" .Values.prometheusRule.runbookUrl $rules | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "qrelay.metadata" (list . "dashboard" .Values.dashboard.labels) | nindent 2 }}
data:
  qrelay.json: | {{- .Files.Get "monitoring/dashboard.json" | nindent 4 }}
{{- end }}
