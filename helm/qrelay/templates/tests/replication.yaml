{{- $test := (include "qrelay.workloads" . | fromJson).test }}
{{- $both := list . $test }}
apiVersion: v1
kind: Pod
metadata: {{- include "qrelay.metadata" (list . "test" (include "qrelay.podLabels" $both | fromYaml)) | nindent 2 }}
  {{- $hook := dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation" }}
  annotations: {{- merge $hook $test.settings.annotations | toYaml | nindent 4 }}
spec:
  restartPolicy: Never
  {{- include "qrelay.podSpec" $both | nindent 2 }}
