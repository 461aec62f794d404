{{/* Short enough to leave room for a workload's name within 63 characters. */}}
{{- define "qrelay.name" -}}
{{- $name := ternary .Release.Name (printf "%s-qrelay" .Release.Name) (contains "qrelay" .Release.Name) -}}
{{- if regexMatch "^[a-z][a-z0-9-]{0,29}$" $name -}}
{{- $name -}}
{{- else -}}
qrelay-{{ $name | replace "." "-" | trunc 16 }}-{{ sha256sum $name | trunc 6 }}
{{- end -}}
{{- end }}

{{/* A source's or queue map's name as Kubernetes takes it. Where that loses something, a hash keeps names apart. */}}
{{- define "qrelay.slug" -}}
{{- $slug := lower . | replace "_" "-" -}}
{{- if regexMatch "^[a-z0-9_]{0,23}[a-z0-9]$" . -}}
{{- $slug -}}
{{- else -}}
{{- trunc 17 $slug }}-{{ sha256sum . | trunc 6 -}}
{{- end -}}
{{- end }}

{{- define "qrelay.selector" -}}
app.kubernetes.io/name: qrelay
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "qrelay.labels" -}}
{{ include "qrelay.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* Takes the root, a suffix for the name, and perhaps more labels. */}}
{{- define "qrelay.metadata" -}}
{{- $root := first . -}}
name: {{ include "qrelay.name" $root }}-{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels: {{- merge (include "qrelay.labels" $root | fromYaml) (append . dict | rest | rest | first) | toYaml | nindent 2 }}
{{- end }}

{{/* Takes the root and a workload. */}}
{{- define "qrelay.workloadSelector" -}}
{{ include "qrelay.selector" (first .) }}
app.kubernetes.io/component: {{ (last .).component }}
qrelay/workload: {{ (last .).name }}
{{- end }}

{{/* For what must be there before the release's own resources are. */}}
{{- define "qrelay.setupHook" -}}
helm.sh/hook: pre-install,pre-upgrade,pre-rollback
{{- end }}
