{{- range $workload := include "qrelay.workloads" . | fromJson }}
{{- if $workload.serves }}
{{- $both := list $ $workload }}
{{- $selector := include "qrelay.workloadSelector" $both }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "qrelay.metadata" (list $ $workload.name (fromYaml $selector)) | nindent 2 }}
spec:
  replicas: {{ int $workload.settings.replicas }}
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  strategy:
    {{- /* A claim that one node holds would keep the new pod from ever starting beside the old. */}}
    {{- $claims := contains "\"persistentVolumeClaim\":" (toJson $workload.settings.extraVolumes) }}
    {{- if or $workload.alone (and $claims (le (int $workload.settings.replicas) 1)) }}
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
    {{- end }}
  template:
    metadata:
      labels: {{- include "qrelay.podLabels" $both | nindent 8 }}
      {{- $checksum := dict "checksum/config" (include "qrelay.files" $ | sha256sum) }}
      annotations: {{- merge $checksum $workload.settings.annotations | toYaml | nindent 8 }}
    spec: {{- include "qrelay.podSpec" $both | nindent 6 }}
{{- if and $.Values.podDisruptionBudget.enabled (gt (int $workload.settings.replicas) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "qrelay.metadata" (list $ $workload.name) | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- /* A database's outage makes every replica unready, and must not block a node's drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- end }}
{{- end }}
{{- end }}
