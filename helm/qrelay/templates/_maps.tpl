{{/* Every queue map by name, as JSON: those that are written, and one for each direction within a group. */}}
{{- define "qrelay.maps" -}}
{{- $config := .Values.config -}}
{{- $maps := deepCopy ($config.queueMaps | default dict) -}}
{{- range $groups := list $config.bidirectional $config.peers -}}
  {{- range $name, $group := $groups -}}
    {{- $nodes := $group.nodes | default list -}}
    {{- if kindIs "map" $nodes }}{{ $nodes = keys $nodes }}{{ end -}}
    {{- range $source := $nodes -}}
      {{- range $target := without $nodes $source -}}
        {{- $_ := set $maps (printf "%s_%v_to_%v" $name $source $target) (dict "source" $source "target" $target) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- toJson $maps -}}
{{- end }}

{{/* Takes the queue maps. Gives the name of one that has another in the opposite direction, or nothing. */}}
{{- define "qrelay.twoWayMap" -}}
{{- $maps := . -}}
{{- $found := "" -}}
{{- range $name, $map := $maps -}}
  {{- range $maps -}}
    {{- $isOpposite := eq (printf "%v %v" .source .target) (printf "%v %v" $map.target $map.source) -}}
    {{- if and $isOpposite (ne (toString .source) (toString .target)) }}{{ $found = $found | default $name }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- $found -}}
{{- end }}
