# The three services on a Citus cluster: a coordinator and two workers. It takes the same .env as compose.yaml.
#   docker compose --file compose.citus.yaml up --build --detach
name: refold-citus

x-node: &node
  image: citusdata/citus:13.2.0
  restart: unless-stopped
  shm_size: 256mb
  command:
    - postgres
    - --shared_buffers=512MB
    - --max_wal_size=4GB
    - --max_connections=300
    # Shards move by logical replication, while they are written to.
    - --wal_level=logical
    # A node gives up on one that has vanished within 5 seconds.
    - --citus.node_conninfo=sslmode=prefer keepalives_idle=2 keepalives_interval=1 keepalives_count=3 tcp_user_timeout=5000
  environment:
    POSTGRES_USER: refold
    POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    # For the nodes' connections to each other.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
  healthcheck:
    interval: 5s
    timeout: 3s
    retries: 12
    test: [CMD, pg_isready, --host=127.0.0.1, --username=refold]

x-after-distributing: &after-distributing
  depends_on:
    distribute: { condition: service_completed_successfully }

services:
  # The coordinator.
  postgres:
    <<: *node
    volumes: [coordinator:/var/lib/postgresql/data]

  worker-1:
    <<: *node
    volumes: [worker-1:/var/lib/postgresql/data]

  worker-2:
    <<: *node
    volumes: [worker-2:/var/lib/postgresql/data]

  # This and the next run at each start, and change nothing after the first.
  add-nodes:
    image: citusdata/citus:13.2.0
    command:
      - psql
      - --set=ON_ERROR_STOP=1
      - --command=SELECT citus_set_coordinator_host('postgres', 5432)
      - --command=SELECT citus_add_node('worker-1', 5432)
      - --command=SELECT citus_add_node('worker-2', 5432)
      - postgres://refold@postgres:5432/refold
    environment:
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    healthcheck: { disable: true }
    depends_on:
      postgres: { condition: service_healthy }
      worker-1: { condition: service_healthy }
      worker-2: { condition: service_healthy }

  distribute:
    build: .
    command: [migrate, --distribute]
    environment:
      REFOLD_DATABASE_URL: postgres://refold:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/refold
    depends_on:
      add-nodes: { condition: service_completed_successfully }

  ingest:
    <<: *after-distributing
    extends: { file: compose.yaml, service: ingest }

  relay:
    <<: *after-distributing
    extends: { file: compose.yaml, service: relay }

  consumer:
    <<: *after-distributing
    extends: { file: compose.yaml, service: consumer }

  tools:
    extends: { file: compose.yaml, service: tools }
    build:
      # That of Citus's image.
      args: { POSTGRES_VERSION: "17" }

volumes:
  coordinator:
  worker-1:
  worker-2:
