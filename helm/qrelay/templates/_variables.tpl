{{/* The variables that a part of the configuration names, with blanks between them. */}}
{{- define "qrelay.references" -}}
{{- range regexFindAll "\\$\\{\\w+\\}" (toJson .) -1 }} {{ trimAll "${}" . }}{{ end -}}
{{- end }}

{{/* Matches, in JSON, a setting that only the process that uses it reads. */}}
{{- define "qrelay.secretSetting" -}}
"(broker|redis|kafka|url|smtp|webhook|token|password|maskKey)":"([^"\\]|\\.)*"
{{- end }}

{{/* Takes the root and a workload. Gives, as JSON, its variables and the Secrets with its certificates. */}}
{{- define "qrelay.needs" -}}
{{- $values := (first .).Values -}}
{{- $workload := last . -}}
{{- $config := $values.config -}}
{{- $given := merge (dict) $values.secrets $values.variables -}}

{{- /* Every process reads all that is not a secret. */ -}}
{{- $shared := list (omit $config "databases") -}}
{{- range $config.databases }}{{ if kindIs "map" . }}{{ $shared = append $shared . }}{{ end }}{{ end -}}
{{- $text := regexReplaceAll (include "qrelay.secretSetting" .) (toJson $shared) "" -}}
{{- $names := include "qrelay.references" $text | splitList " " | compact -}}

{{- $certificates := list -}}
{{- range $use := concat $workload.uses ($workload.mayUse | default list) -}}
  {{- $path := splitList "." $use -}}
  {{- $part := get $config (first $path) -}}
  {{- if rest $path }}{{ $part = get $part (last $path) }}{{ end -}}
  {{- $own := include "qrelay.references" $part | splitList " " | compact -}}
  {{- $usable := true -}}
  {{- range $own }}{{ $usable = and $usable (hasKey $given .) }}{{ end -}}
  {{- if or $usable (has $use $workload.uses) -}}
    {{- $names = concat $names $own -}}
    {{- range $secret, $purposes := $values.certificates -}}
      {{- if has (last $path) $purposes }}{{ $certificates = append $certificates $secret }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- if $workload.console -}}
  {{- $names = concat $names (pick $given "QRELAY_ADMIN_TOKEN" "QRELAY_VIEWER_TOKEN" | keys) -}}
{{- end -}}

{{- range $names -}}
  {{- if not (hasKey $given .) -}}
    {{- fail (printf "config names ${%s}, which %s needs. Add it under secrets, or under variables." . $workload.name) -}}
  {{- end -}}
{{- end -}}
{{- dict "variables" (uniq $names | sortAlpha) "certificates" (uniq $certificates | sortAlpha) | toJson -}}
{{- end }}
