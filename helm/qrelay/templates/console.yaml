{{- $console := include "qrelay.console" . }}
{{- $ingress := .Values.ingress }}
{{- if $console }}
apiVersion: v1
kind: Service
metadata: {{- include "qrelay.metadata" (list . "console") | nindent 2 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "qrelay.workloadSelector" (list . (fromJson $console)) | nindent 4 }}
  ports:
    - { name: http, port: {{ int .Values.service.port }}, targetPort: http }
{{- end }}
{{- if $ingress.enabled }}
{{- if not $console }}{{ fail "ingress leads to the console, which this release does not run. Set admin.enabled to true." }}{{ end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- include "qrelay.metadata" (list . "console") | nindent 2 }}
  annotations: {{- toYaml $ingress.annotations | nindent 4 }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecretName }}
  tls:
    - hosts: [{{ quote $ingress.host }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ required "ingress needs a host. Set ingress.host." $ingress.host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "qrelay.name" . }}-console
                port: { name: http }
{{- end }}
