# A shop, its copy and live traffic, to try qrelay: `docker compose up`, then open the link that admin logs.
# The passwords are public, so only the console is published, and only on this machine.
name: qrelay

x-qrelay: &qrelay
  build: { context: ., dockerfile: deploy/Dockerfile }
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    - ./deploy/compose/qrelay.yaml:/etc/qrelay/qrelay.yaml:ro
    - /tmp

x-service: &service
  <<: *qrelay
  restart: unless-stopped
  depends_on:
    setup: { condition: service_completed_successfully }
    redis: { condition: service_healthy }
  healthcheck:
    test:
      [
        CMD,
        node,
        -e,
        "fetch('http://127.0.0.1:' + process.env.QRELAY_PORT + '/readyz').then((r) => process.exit(+!r.ok))",
      ]
    interval: 10s
    start_period: 30s

x-urls:
  - &shop { SHOP_URL: "postgres://postgres:example@source:5432/postgres" }
  - &copy { COPY_URL: "postgres://postgres:example@target:5432/postgres" }
  - &broker { BROKER_URL: "amqp://qrelay:example@rabbitmq:5672" }
  - &redis { REDIS_URL: "redis://redis:6379" }

x-postgres: &postgres
  image: postgres:17
  restart: unless-stopped
  environment: { POSTGRES_PASSWORD: example }
  healthcheck:
    # Over TCP, which the image opens only after its first-start scripts.
    test: [CMD, pg_isready, -h, 127.0.0.1, -U, postgres]
    interval: 2s
    retries: 60

services:
  source:
    <<: *postgres
    command: [postgres, -c, wal_level=logical]
    volumes:
      - source:/var/lib/postgresql/data
      - ./deploy/compose/shop.sql:/docker-entrypoint-initdb.d/shop.sql:ro

  target:
    <<: *postgres
    volumes:
      - target:/var/lib/postgresql/data

  rabbitmq:
    image: rabbitmq:4
    restart: unless-stopped
    # Its data is filed under its host name.
    hostname: rabbitmq
    environment: { RABBITMQ_DEFAULT_USER: qrelay, RABBITMQ_DEFAULT_PASS: example }
    volumes:
      - rabbitmq:/var/lib/rabbitmq
    healthcheck:
      # Not rabbitmq-diagnostics: run as root during the first start, it can make a cookie that the server cannot read.
      test: [CMD, bash, -c, ": < /dev/tcp/127.0.0.1/5672"]
      interval: 5s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

  setup:
    <<: *qrelay
    command: [setup]
    environment: { <<: [*shop, *copy, *broker] }
    depends_on:
      source: { condition: service_healthy }
      target: { condition: service_healthy }
      rabbitmq: { condition: service_healthy }

  capture:
    <<: *service
    command: [capture]
    environment: { <<: [*shop, *broker] }

  apply:
    <<: *service
    command: [apply]
    environment: { <<: [*copy, *broker] }

  jobs:
    <<: *service
    command: [jobs]
    environment: { <<: [*shop, *copy, *broker, *redis] }

  admin:
    <<: *service
    command: [admin]
    environment:
      <<: [*shop, *copy, *broker, *redis]
      # From your own environment, if it is set there.
      QRELAY_ADMIN_TOKEN:
    ports: ["127.0.0.1:8080:8080"]

  traffic:
    image: postgres:17
    restart: unless-stopped
    init: true
    user: postgres
    command:
      [
        pgbench,
        --no-vacuum,
        --rate=25,
        --client=2,
        --time=86400,
        --file=/sale.sql,
        "postgres://postgres:example@source:5432/postgres",
      ]
    volumes:
      - ./deploy/compose/sale.sql:/sale.sql:ro
    depends_on:
      source: { condition: service_healthy }

volumes:
  source:
  target:
  rabbitmq:
  redis:
