# PostgreSQL and the three services. The secrets have no defaults: docs/operations.md shows how to put them in .env.
name: refold

x-service: &service
  build: .
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  # Longer than a service takes to drain.
  stop_grace_period: 30s
  depends_on:
    postgres: { condition: service_healthy }

x-environment: &environment
  REFOLD_DATABASE_URL: postgres://refold:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/refold
  REFOLD_ADMIN_TOKEN: ${REFOLD_ADMIN_TOKEN:?set it in .env}
  REFOLD_LOG_FORMAT: json

x-health: &health
  interval: 5s
  timeout: 3s
  retries: 12

services:
  postgres:
    image: postgres:18
    restart: unless-stopped
    shm_size: 256mb
    command: [postgres, -c, shared_buffers=512MB, -c, max_wal_size=4GB]
    environment:
      POSTGRES_USER: refold
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [data:/var/lib/postgresql]
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, --host=127.0.0.1, --username=refold]

  ingest:
    <<: *service
    command: [ingest, --listen, "0.0.0.0:7070"]
    environment: *environment
    ports: ["127.0.0.1:7070:7070"]
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:7070/readyz"]

  relay:
    <<: *service
    command: [relay, --listen, "0.0.0.0:7071", --view-url, "http://consumer:7072"]
    environment:
      <<: *environment
      REFOLD_VIEW_SECRET: ${REFOLD_VIEW_SECRET:?set it in .env}
    ports: ["127.0.0.1:7071:7071"]
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:7071/readyz"]

  consumer:
    <<: *service
    command: [consumer, --listen, "0.0.0.0:7072", --ingest-url, "http://ingest:7070", --relay-url, "http://relay:7071"]
    environment:
      <<: *environment
      REFOLD_VIEW_SECRET: ${REFOLD_VIEW_SECRET:?set it in .env}
    ports: ["127.0.0.1:7072:7072"]
    healthcheck:
      <<: *health
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:7072/readyz"]

  # Not started by `up`. docs/runbook.md shows how to run backup and restore in it.
  tools:
    <<: *service
    profiles: [tools]
    build: { context: ., target: tools }
    restart: "no"
    environment: *environment
    volumes: [./backups:/backups]

volumes:
  data:
