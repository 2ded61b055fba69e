# A Docker registry on the host's port 5000, whose garbage is collected while it runs. See docs/registry.md.
# POSTGRES_PASSWORD=... docker compose -f deploy/compose/compose.yaml -f deploy/compose/registry.yaml up --build

x-program: &program
  build: ../..
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on: [artifact-bloom]

services:
  # It has no port, and shares its network only with the guard. Add its authentication here.
  registry:
    image: registry:2.8
    restart: unless-stopped
    environment:
      REGISTRY_STORAGE_DELETE_ENABLED: "true"
    networks: [behind-guard]
    volumes: ["registry:/var/lib/registry"]

  guard:
    <<: *program
    entrypoint: [artifact-bloom-registry-guard]
    command: ["--listen=:5000", "--upstream=http://registry:5000", "--server=artifact-bloom:50051", "--metrics-listen=:9464"]
    healthcheck: {disable: true}
    stop_grace_period: 40s
    networks: [default, behind-guard]
    ports: ["127.0.0.1:5000:5000"]

  collector:
    <<: *program
    # The registry's files are root's.
    user: "0"
    entrypoint: [sh, -c]
    command:
      - |
        while sleep 60; do
          artifact-bloom collect --server artifact-bloom:50051 --registry /var/lib/registry && sleep 6h
        done
    healthcheck: {disable: true}
    init: true
    volumes: ["registry:/var/lib/registry", "scratch:/tmp"]

networks:
  behind-guard: {internal: true}

volumes:
  registry:
  scratch:
