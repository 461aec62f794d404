{{/* What values.schema.json cannot say: how the values fit together. */}}
{{- define "qrelay.check" -}}
{{- $values := .Values -}}
{{- $config := $values.config -}}
{{- $maps := include "qrelay.maps" . | fromJson -}}
{{- $publications := $config.publications | default dict -}}
{{- $databases := $config.databases | default dict -}}
{{- if not (or $maps $publications) -}}
  {{- fail "There is nothing to deploy. Put your qrelay.yaml under config, with queueMaps, bidirectional, peers or publications." -}}
{{- end -}}

{{- $sources := list -}}
{{- range $name, $sender := merge (dict) $maps $publications -}}
  {{- $sources = append $sources (toString $sender.source) -}}
  {{- range $key := ternary (list "source" "target") (list "source") (hasKey $maps $name) -}}
    {{- if not (hasKey $databases (get $sender $key | toString)) -}}
      {{- fail (printf "The %s of %s must be one of config.databases: %s." $key $name (keys $databases | sortAlpha | join ", ")) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range $component, $known := dict "capture" $sources "apply" (keys $maps) -}}
  {{- range keys (get $values $component).overrides -}}
    {{- if not (has . $known) -}}
      {{- fail (printf "%s.overrides.%s names nothing in config. Use one of: %s." $component . (uniq $known | sortAlpha | join ", ")) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- $purposes := concat (keys $databases $publications | sortAlpha) (list "broker" "redis" "alerts") -}}
{{- range $secret, $named := $values.certificates -}}
  {{- range $named -}}
    {{- if not (has . $purposes) -}}
      {{- fail (printf "certificates.%s is for %q. Use some of: %s." $secret . (join ", " $purposes)) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- range keys $values.variables -}}
  {{- if hasKey $values.secrets . }}{{ fail (printf "%s is under both secrets and variables. Keep one." .) }}{{ end -}}
{{- end -}}

{{- range $name, $path := $config.exits -}}
  {{- if not (or (regexMatch `^/|\$\{` $path) (hasKey $values.exitFiles (clean $path))) -}}
    {{- fail (printf "The exit %s is in %s. Add that under exitFiles, or give the absolute path of a file in the image or a volume." $name (clean $path)) -}}
  {{- end -}}
{{- end -}}

{{- /* With the variables taken out, no password, token, key or webhook may be left. */ -}}
{{- $literal := regexReplaceAll "\\$\\{\\w+\\}" (toRawJson $config) "" -}}
{{- /* Elsewhere, such a key is a column's name. */ -}}
{{- $accounts := regexReplaceAll "\\$\\{\\w+\\}" (pick $config "admin" "alerts" "maskKey" | toRawJson) "" -}}
{{- $password := or (regexMatch `://[^/"@:]*:[^/"@]+@|[?&][\w.]*password=[^&"]` $literal) (regexMatch `"(token|password|maskKey)":("[^"]|\d)` $accounts) -}}
{{- $webhook := regexMatch `"https?://[^"$]*/[^"$]+"` (toRawJson ($config.alerts).webhook) -}}
{{- if or $password $webhook -}}
  {{- fail "config holds a password, token, maskKey or webhook address, which would be readable in a ConfigMap. Write it as ${NAME}, and add NAME under secrets." -}}
{{- end -}}

{{- if and $maps (not $config.broker) (ne $values.side "both") -}}
  {{- fail "With no config.broker, the two sides run in one process. Add a broker, or set side to both." -}}
{{- end -}}
{{- if and (not $maps) (eq $values.side "target") -}}
  {{- fail "Publications have no target side. Add queueMaps, or set side to source." -}}
{{- end -}}
{{- if and $config.redis $config.broker (eq $values.side "both") (eq (toString $values.jobs.enabled) "false") -}}
  {{- fail "With config.redis, jobs runs the loads. Enable jobs, or take redis out." -}}
{{- end -}}
{{- with include "qrelay.twoWayMap" $maps -}}
  {{- if ne $values.side "both" -}}
    {{- fail (printf "%s has a way back, so each of its databases is both source and target. Set side to both." .) -}}
  {{- end -}}
  {{- if and $config.broker (or (eq (toString $values.jobs.enabled) "false") (eq (int $values.jobs.replicas) 0)) -}}
    {{- fail (printf "%s has a way back, and jobs compares the rows that were in conflict. Enable jobs, with a replica or more." .) -}}
  {{- end -}}
{{- end -}}
{{- if and $values.prometheusRule.enabled (not $values.serviceMonitor.enabled) -}}
  {{- fail "prometheusRule selects the series that serviceMonitor scrapes. Enable both." -}}
{{- end -}}
{{- end }}

{{/* Takes the root and a workload. */}}
{{- define "qrelay.checkWorkload" -}}
{{- $values := (first .).Values -}}
{{- $workload := last . -}}
{{- $replicas := int $workload.settings.replicas -}}
{{- if and $workload.alone (gt $replicas 1) -}}
  {{- fail "With no config.broker there can be no standby. Add a broker, or set apply.replicas to 1." -}}
{{- end -}}
{{- $tokens := pick (merge (dict) $values.secrets $values.variables) "QRELAY_ADMIN_TOKEN" "QRELAY_VIEWER_TOKEN" -}}
{{- if and $workload.console (gt $replicas 1) (not $tokens) (not ($values.config.admin).users) -}}
  {{- fail "Each admin replica would make up a token of its own. Add QRELAY_ADMIN_TOKEN under secrets." -}}
{{- end -}}

{{- /* The source's log is released once a file is written, so a file that dies with its pod is lost data. */ -}}
{{- range $name, $publication := $values.config.publications -}}
  {{- if and $workload.serves $publication.files (has (printf "publications.%s" $name) $workload.uses) -}}
    {{- $directory := $publication.files -}}
    {{- if kindIs "map" $directory }}{{ $directory = $directory.directory }}{{ end -}}
    {{- $mounted := false -}}
    {{- range $workload.settings.extraVolumeMounts -}}
      {{- $mounted = or $mounted (hasPrefix (printf "%s/" (clean .mountPath)) (printf "%s/" (clean $directory))) -}}
    {{- end -}}
    {{- if not $mounted -}}
      {{- fail (printf "%s writes files to %s. Mount a persistent volume there, with %s.extraVolumes and extraVolumeMounts." $name $directory $workload.component) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}
