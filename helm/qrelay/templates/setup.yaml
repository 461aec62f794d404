{{- with (include "qrelay.workloads" . | fromJson).setup }}
{{- $both := list $ . }}
# Its own copy, since the release's ConfigMap is missing or old when a hook runs.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "qrelay.metadata" (list $ "setup") | nindent 2 }}
  annotations: {{- include "qrelay.setupHook" $ | nindent 4 }}
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
data: {{- include "qrelay.files" $ | nindent 2 }}
---
apiVersion: batch/v1
kind: Job
metadata: {{- include "qrelay.metadata" (list $ "setup") | nindent 2 }}
  annotations: {{- include "qrelay.setupHook" $ | nindent 4 }}
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  backoffLimit: 2
  activeDeadlineSeconds: {{ int .settings.timeoutSeconds }}
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels: {{- include "qrelay.podLabels" $both | nindent 8 }}
      annotations: {{- toYaml .settings.annotations | nindent 8 }}
    spec:
      restartPolicy: Never
      {{- include "qrelay.podSpec" $both | nindent 6 }}
{{- end }}
