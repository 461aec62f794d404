apiVersion: v2
name: qrelay
description: Log-based database replication through durable queues, exactly once
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
keywords: [replication, change-data-capture, rabbitmq]
