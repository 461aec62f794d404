{{/* What /etc/qrelay holds, as a ConfigMap's data. */}}
{{- define "qrelay.files" -}}
qrelay.yaml: | {{- toYaml .Values.config | nindent 2 }}
{{- range $path, $text := .Values.exitFiles }}
{{ include "qrelay.exitKey" $path }}: {{ toJson $text }}
{{- end }}
{{- end }}

{{/* A ConfigMap's key cannot hold a slash. */}}
{{- define "qrelay.exitKey" -}}
exit-{{ sha256sum . | trunc 12 }}
{{- end }}
