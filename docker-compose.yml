# Two replicas over one Postgres, behind nginx on loopback. `make up` writes the secrets to .env and starts it.
name: beliefd

x-replica: &replica
  build:
    context: .
    target: service
  environment:
    BELIEFD_DATABASE: postgresql://beliefd:${POSTGRES_PASSWORD:?run make up}@postgres/beliefd
    BELIEFD_WRITE_KEYS: ${BELIEFD_WRITE_KEYS:?run make up}
    BELIEFD_READ_KEYS: ${BELIEFD_READ_KEYS:-}
    BELIEFD_CORS_ORIGINS: ${BELIEFD_CORS_ORIGINS:-}
    BELIEFD_PATH_PREFIX: ${BELIEFD_PATH_PREFIX:-}
    BELIEFD_WORKERS: ${BELIEFD_WORKERS:-2}
    BELIEFD_MAX_BODY_BYTES: &body-bytes ${BELIEFD_MAX_BODY_BYTES:-268435456}
  depends_on:
    postgres:
      condition: service_healthy
  restart: unless-stopped
  # Longer than the longest query, which a stopping replica finishes.
  stop_grace_period: 40s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: postgres:15-bookworm
    environment:
      POSTGRES_USER: beliefd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make up}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that first sets up the volume listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=beliefd]
      interval: 2s
      retries: 30
    restart: unless-stopped

  replica-1: *replica
  replica-2: *replica

  nginx:
    image: nginx:1.28
    environment:
      LISTEN: "8000"
      REPLICA_1: replica-1:8000
      REPLICA_2: replica-2:8000
      BELIEFD_MAX_BODY_BYTES: *body-bytes
    volumes:
      - ./deploy/nginx.conf.template:/etc/nginx/templates/default.conf.template:ro
    ports:
      - 127.0.0.1:${BELIEFD_PORT:-8000}:8000
    depends_on:
      # nginx looks the names up once, so it restarts when a replica is made anew.
      replica-1: &healthy-replica
        condition: service_healthy
        restart: true
      replica-2: *healthy-replica
    restart: unless-stopped

  # docker compose --profile tests run --rm tests
  tests:
    profiles: [tests]
    build:
      context: .
      target: tests
    environment:
      BELIEFD_TEST_URL: http://nginx:8000
      BELIEFD_TEST_WRITE_KEY: ${BELIEFD_WRITE_KEYS:?run make up}
      BELIEFD_TEST_READ_KEY: ${BELIEFD_READ_KEYS:-}
      BELIEFD_TEST_BODY_BYTES: *body-bytes
    depends_on: [nginx]

volumes:
  postgres:
