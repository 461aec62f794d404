# A production release: standbys, client certificates, and everything optional switched on.
image:
  repository: registry.example.com/qrelay

config:
  broker: ${BROKER_URL}?sslrootcert=/etc/tls/queues-client/ca.crt&sslcert=/etc/tls/queues-client/tls.crt&sslkey=/etc/tls/queues-client/tls.key
  redis: ${REDIS_URL}?sslrootcert=/etc/tls/queues-client/ca.crt&sslcert=/etc/tls/queues-client/tls.crt&sslkey=/etc/tls/queues-client/tls.key
  databases:
    shop: ${SHOP_URL}?sslrootcert=/etc/tls/shop-client/ca.crt&sslcert=/etc/tls/shop-client/tls.crt&sslkey=/etc/tls/shop-client/tls.key
    ods: ${ODS_URL}?sslrootcert=/etc/tls/ods-client/ca.crt&sslcert=/etc/tls/ods-client/tls.crt&sslkey=/etc/tls/ods-client/tls.key
  queueMaps:
    shop_to_ods:
      source: shop
      target: ods
      subscriptions:
        - table: public.*

secrets:
  SHOP_URL: { name: shop-database, key: uri }
  ODS_URL: { name: ods-database, key: uri }
  BROKER_URL: { name: qrelay, key: broker }
  REDIS_URL: { name: qrelay, key: redis }
  QRELAY_ADMIN_TOKEN: { name: qrelay, key: admin-token }

certificates:
  shop-client: [shop]
  ods-client: [ods]
  queues-client: [broker, redis]

capture:
  replicas: 2
apply:
  replicas: 2

ingress:
  enabled: true
  host: qrelay.example.com
  tlsSecretName: qrelay-console

networkPolicy:
  enabled: true
  consoleFrom:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: ingress }
  metricsFrom:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: monitoring }

serviceMonitor:
  enabled: true
prometheusRule:
  enabled: true
dashboard:
  enabled: true
