{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- range $workload := include "qrelay.workloads" . | fromJson }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "qrelay.metadata" (list $ $workload.name) | nindent 2 }}
  {{- if eq $workload.name "setup" }}
  annotations: {{- include "qrelay.setupHook" $ | nindent 4 }}
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
  {{- end }}
spec:
  podSelector:
    matchLabels: {{- include "qrelay.workloadSelector" (list $ $workload) | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  {{- $peers := concat $policy.metricsFrom (ternary $policy.consoleFrom list (not (empty $workload.console))) }}
  {{- /* A rule with no peers would admit everyone. */}}
  {{- if and $workload.serves $peers }}
  ingress:
    - from: {{- toYaml $peers | nindent 8 }}
      ports: [{ port: http, protocol: TCP }]
  {{- end }}
  {{- with $policy.egress }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
{{- end }}
