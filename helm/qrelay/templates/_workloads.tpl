{{/*
Every kind of pod in the release, as JSON, by name. `uses` names what it connects to, which decides its Secrets;
`mayUse` is what it gets only where the release has the Secrets.
*/}}
{{- define "qrelay.workloads" -}}
{{- include "qrelay.check" . -}}
{{- $values := .Values -}}
{{- $config := $values.config -}}
{{- $side := $values.side -}}
{{- $maps := include "qrelay.maps" . | fromJson -}}
{{- $publications := $config.publications | default dict -}}
{{- $all := dict -}}

{{- $sources := dict -}}
{{- /* Whatever reads the source's rows masks them. */ -}}
{{- $sourceSide := list "broker" "maskKey" -}}
{{- $targetSide := list "broker" -}}
{{- range concat (values $maps) (values $publications) -}}
  {{- $database := printf "databases.%v" .source -}}
  {{- $_ := set $sources (toString .source) (list "broker" "maskKey" $database) -}}
  {{- $sourceSide = append $sourceSide $database -}}
{{- end -}}
{{- $databases := $sourceSide -}}
{{- range $name, $publication := $publications -}}
  {{- $source := toString $publication.source -}}
  {{- $_ := set $sources $source (append (get $sources $source) (printf "publications.%s" $name)) -}}
  {{- $sourceSide = append $sourceSide (printf "publications.%s" $name) -}}
{{- end -}}
{{- range $maps -}}
  {{- $targetSide = append $targetSide (printf "databases.%v" .target) -}}
{{- end -}}
{{- $databases = concat $databases $targetSide -}}
{{- $bothSides := concat $sourceSide $targetSide -}}

{{- if and $maps (not $config.broker) -}}
  {{- $uses := concat $bothSides (list "redis" "alerts" "admin") -}}
  {{- $_ := set $all "run" (dict "component" "apply" "serves" true "console" true "alone" true "args" (list "run") "uses" $uses) -}}
{{- else -}}
  {{- range $name, $uses := ternary dict $sources (eq $side "target") -}}
    {{- $workload := dict "component" "capture" "serves" true "of" $name "args" (list "capture" "--database" $name) "uses" $uses -}}
    {{- $_ := set $all (printf "capture-%s" (include "qrelay.slug" $name)) $workload -}}
  {{- end -}}
  {{- range $name, $map := ternary dict $maps (eq $side "source") -}}
    {{- $uses := list "broker" (printf "databases.%v" $map.target) -}}
    {{- /* With no Redis, apply runs its own loads. */ -}}
    {{- $loads := ternary list (list "maskKey" (printf "databases.%v" $map.source)) (not (empty $config.redis)) -}}
    {{- $workload := dict "component" "apply" "serves" true "of" $name "args" (list "apply" "--map" $name) "uses" $uses "mayUse" $loads -}}
    {{- $_ := set $all (printf "apply-%s" (include "qrelay.slug" $name)) $workload -}}
  {{- end -}}
  {{- range $name, $own := dict "jobs" "alerts" "admin" "admin" -}}
    {{- $enabled := toString (get $values $name).enabled -}}
    {{- if or (eq $enabled "true") (and (eq $enabled "auto") (eq $side "both")) -}}
      {{- $uses := concat $databases (list "redis" $own) -}}
      {{- $_ := set $all $name (dict "component" $name "serves" true "console" (eq $name "admin") "args" (list $name) "uses" $uses) -}}
    {{- end -}}
  {{- end -}}
  {{- $oneSide := ternary list (list "--side" $side) (eq $side "both") -}}
  {{- $setup := dict "uses" (get (dict "both" $bothSides "source" $sourceSide "target" $targetSide) $side) -}}
  {{- $mayUse := ternary $databases list (eq $side "target") -}}
  {{- /* A node that has left its group is in no queue map, and pruning clears it. */ -}}
  {{- if and $values.setup.prune (eq $side "both") -}}
    {{- range keys $config.databases }}{{ $mayUse = append $mayUse (printf "databases.%s" .) }}{{ end -}}
  {{- end -}}
  {{- $_ := set $setup "mayUse" $mayUse -}}
  {{- if $values.setup.enabled -}}
    {{- $args := concat (list "setup") $oneSide (ternary (list "--prune") list $values.setup.prune) -}}
    {{- $_ := set $all "setup" (merge (dict "component" "setup" "args" $args) $setup) -}}
  {{- end -}}
  {{- /* One side cannot see a marker arrive, so it checks its connections and prerequisites. */ -}}
  {{- if $oneSide -}}
    {{- $_ := set $all "test" (merge (dict "component" "test" "args" (concat (list "setup" "--dry-run") $oneSide)) $setup) -}}
  {{- end -}}
{{- end -}}
{{- if eq $side "both" -}}
  {{- $args := list "wait" "--timeout" (int $values.test.timeoutSeconds | toString) -}}
  {{- $_ := set $all "test" (dict "component" "test" "args" $args "uses" $databases) -}}
{{- end -}}

{{- range $name, $workload := $all -}}
  {{- $own := deepCopy (get $values $workload.component) -}}
  {{- $override := get ($own.overrides | default dict) ($workload.of | default "") | default dict -}}
  {{- $settings := mergeOverwrite (deepCopy $values.pods) (omit $own "overrides") $override -}}
  {{- $_ := merge $workload (dict "name" $name "settings" $settings) -}}
  {{- include "qrelay.checkWorkload" (list $ $workload) -}}
{{- end -}}
{{- toJson $all -}}
{{- end }}

{{/* The workload that serves the console, as JSON, or nothing. */}}
{{- define "qrelay.console" -}}
{{- range include "qrelay.workloads" . | fromJson -}}
  {{- if .console }}{{ toJson . }}{{ end -}}
{{- end -}}
{{- end }}
