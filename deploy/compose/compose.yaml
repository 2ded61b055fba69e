# POSTGRES_PASSWORD=... docker compose -f deploy/compose/compose.yaml up --build
name: artifact-bloom

x-program: &program
  build: ../..
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    ARTIFACT_BLOOM_DATABASE: postgresql://postgres@postgres/postgres
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
    healthcheck:
      # Over TCP, which the image's set-up server does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1]
      interval: 2s
      retries: 30
    volumes: ["postgres:/var/lib/postgresql/data"]

  init:
    <<: *program
    command: [init]
    depends_on:
      postgres: {condition: service_healthy}

  artifact-bloom:
    <<: *program
    restart: unless-stopped
    command: [serve, --config=/etc/artifact-bloom/serve.toml]
    stop_grace_period: 30s
    depends_on:
      init: {condition: service_completed_successfully}
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:9464:9464"]
    volumes:
      - ./serve.toml:/etc/artifact-bloom/serve.toml:ro
      - snapshots:/var/lib/artifact-bloom

  prometheus:
    image: prom/prometheus:v2.53.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus:/etc/prometheus/artifact-bloom:ro
      - prometheus:/prometheus

volumes:
  postgres:
  prometheus:
  snapshots:
