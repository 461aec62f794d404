# Explained in docs/deploying.md. An unknown key is an error, here and under `config`.

image:
  # Build deploy/Dockerfile, and push it where your cluster can pull it.
  repository: qrelay
  # The chart's appVersion when empty. A digest wins over a tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The contents of qrelay.yaml. It goes into a ConfigMap, so write each secret as ${NAME}.
config: {}

# Where each ${NAME} comes from. A pod gets only those that it uses.
#   SHOP_URL: { name: shop-database, key: uri }
# QRELAY_ADMIN_TOKEN and QRELAY_VIEWER_TOKEN, if listed, go to the console.
secrets: {}
# The same for those that are no secret.
variables: {}

# Existing Secrets with certificates, and what each is for: databases, publications, broker, redis, alerts.
# Each is mounted at /etc/tls/SECRET, in the pods that connect to those.
#   shop-ca: [shop]
certificates: {}

# The text of the modules that config.exits names, and of those that they import, by their paths from qrelay.yaml.
#   --set-file 'exitFiles.exits/tidy\.mjs=exits/tidy.mjs'
exitFiles: {}

# both, or just source (capture) or target (apply).
side: both

# Runs before each install, upgrade and rollback. Nothing runs on uninstall.
setup:
  enabled: true
  # Also remove the subscriptions and queue maps that are no longer in `config`.
  prune: false
  timeoutSeconds: 280

# For every pod. setup, capture, apply, jobs, admin and test each take the same keys, which win over these.
pods:
  logLevel: info
  resources:
    requests: { cpu: 100m, memory: 256Mi }
    limits: { memory: 1Gi }
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 1000
    runAsGroup: 1000
    fsGroup: 1000
    seccompProfile: { type: RuntimeDefault }
  securityContext:
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
    capabilities: { drop: [ALL] }
  # The volume at /tmp. With a storage class it is a claim that lives as long as the pod, and otherwise an emptyDir.
  spill:
    size: 1Gi
    storageClassName: ""
  # An existing one. Its token is not mounted: qrelay does not call Kubernetes.
  serviceAccountName: ""
  priorityClassName: ""
  annotations: {}
  labels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # When empty, the replicas of a Deployment prefer different nodes.
  topologySpreadConstraints: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

# One Deployment for each source. Replicas after the first stand by.
capture:
  replicas: 1
  # By source: any of the keys above.
  overrides: {}

# One Deployment for each queue map. Replicas after the first stand by.
apply:
  replicas: 1
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { memory: 2Gi }
  # Messages past 32 MB in all wait here.
  spill:
    size: 10Gi
  # By queue map: any of the keys above.
  overrides: {}

# jobs and admin need every URL. `auto` runs them when `side` is both.
jobs:
  enabled: auto
  replicas: 1

admin:
  enabled: auto
  replicas: 1

service:
  type: ClusterIP
  port: 80
  annotations: {}

ingress:
  enabled: false
  className: ""
  host: ""
  # Leave it empty only if something in front of the Ingress ends TLS.
  tlsSecretName: ""
  annotations: {}

# For each Deployment with more than one replica.
podDisruptionBudget:
  enabled: true

networkPolicy:
  enabled: false
  # Peers that may reach the console, and those that may scrape. An empty list admits nobody.
  consoleFrom: []
  metricsFrom: []
  # If any rule is given, pods reach only these and DNS.
  egress: []

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# Needs serviceMonitor.
prometheusRule:
  enabled: false
  labels: {}
  # Where your people can read docs/monitoring.md.
  runbookUrl: docs/monitoring.md

# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

test:
  timeoutSeconds: 240
