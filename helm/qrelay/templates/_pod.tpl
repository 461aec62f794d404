{{/* Each takes the root and a workload. */}}

{{- define "qrelay.podLabels" -}}
{{- $own := merge (include "qrelay.workloadSelector" . | fromYaml) (include "qrelay.labels" (first .) | fromYaml) -}}
{{- merge $own (last .).settings.labels | toYaml -}}
{{- end }}

{{- define "qrelay.podSpec" -}}
{{- $root := first . -}}
{{- $workload := last . -}}
{{- $settings := $workload.settings -}}
{{- $image := $root.Values.image -}}
{{- $needs := include "qrelay.needs" . | fromJson -}}
automountServiceAccountToken: false
{{- /* A Service named qrelay would otherwise set QRELAY_PORT to a URL. */}}
enableServiceLinks: false
securityContext: {{- toYaml $settings.podSecurityContext | nindent 2 }}
{{- range $key := list "serviceAccountName" "priorityClassName" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
{{- with get $settings $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- if and $workload.serves (not $settings.topologySpreadConstraints) }}
topologySpreadConstraints:
  - maxSkew: 1
    topologyKey: kubernetes.io/hostname
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "qrelay.workloadSelector" . | nindent 8 }}
{{- end }}
{{- with $image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
containers:
  - name: {{ $workload.component }}
    {{- if $image.digest }}
    image: "{{ $image.repository }}@{{ $image.digest }}"
    {{- else }}
    image: "{{ $image.repository }}:{{ $image.tag | default $root.Chart.AppVersion }}"
    {{- end }}
    imagePullPolicy: {{ $image.pullPolicy }}
    args: {{ toJson $workload.args }}
    env:
      - name: QRELAY_LOG_LEVEL
        value: {{ $settings.logLevel }}
      {{- range $name := $needs.variables }}
      - name: {{ quote $name }}
        {{- with get $root.Values.secrets $name }}
        valueFrom:
          secretKeyRef: {{- toYaml . | nindent 12 }}
        {{- else }}
        {{- /* Kubernetes would expand $(NAME), and halve $$. */}}
        value: {{ get $root.Values.variables $name | replace "$" "$$" | toJson }}
        {{- end }}
      {{- end }}
      {{- with $settings.extraEnv }}{{ toYaml . | nindent 6 }}{{ end }}
    {{- if $workload.serves }}
    ports:
      - name: http
        containerPort: 8080
    {{- /* /healthz ignores the databases and the broker: a restart would not mend them. */}}
    startupProbe:
      httpGet: { path: /healthz, port: http }
      periodSeconds: 2
      timeoutSeconds: 2
      failureThreshold: 150
    livenessProbe:
      httpGet: { path: /healthz, port: http }
      periodSeconds: 15
      timeoutSeconds: 10
      failureThreshold: 4
    readinessProbe:
      {{- /* The console must stay reachable through an outage, which is when it is wanted. */}}
      httpGet: { path: {{ ternary "/healthz" "/readyz" (not (empty $workload.alone)) }}, port: http }
      periodSeconds: 5
      timeoutSeconds: 5
    {{- end }}
    terminationMessagePolicy: FallbackToLogsOnError
    resources: {{- toYaml $settings.resources | nindent 6 }}
    securityContext: {{- toYaml $settings.securityContext | nindent 6 }}
    volumeMounts:
      - { name: config, mountPath: /etc/qrelay, readOnly: true }
      - { name: spill, mountPath: /tmp }
      {{- range $i, $secret := $needs.certificates }}
      - { name: tls-{{ $i }}, mountPath: "/etc/tls/{{ $secret }}", readOnly: true }
      {{- end }}
      {{- with $settings.extraVolumeMounts }}{{ toYaml . | nindent 6 }}{{ end }}
volumes:
  - name: config
    configMap:
      name: {{ include "qrelay.name" $root }}-{{ ternary "setup" "config" (eq $workload.name "setup") }}
      {{- with $root.Values.exitFiles }}
      items:
        - { key: qrelay.yaml, path: qrelay.yaml }
        {{- range $path, $_ := . }}
        - { key: {{ include "qrelay.exitKey" $path }}, path: {{ quote $path }} }
        {{- end }}
      {{- end }}
  - name: spill
    {{- if $settings.spill.storageClassName }}
    ephemeral:
      volumeClaimTemplate:
        spec:
          accessModes: [ReadWriteOnce]
          storageClassName: {{ quote $settings.spill.storageClassName }}
          resources:
            requests:
              storage: {{ quote $settings.spill.size }}
    {{- else }}
    emptyDir:
      sizeLimit: {{ quote $settings.spill.size }}
    {{- end }}
  {{- range $i, $secret := $needs.certificates }}
  - name: tls-{{ $i }}
    secret:
      secretName: {{ quote $secret }}
  {{- end }}
  {{- with $settings.extraVolumes }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}
