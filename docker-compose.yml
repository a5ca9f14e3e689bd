# Gleaner on one Docker host. docs/deployment.md says how to make the three secrets in .env.
name: gleaner

x-environment: &environment
  GLEANER_DATABASE_URL: postgresql://gleaner@postgres/gleaner
  PGPASSWORD: ${POSTGRES_PASSWORD:?Put a random POSTGRES_PASSWORD in .env}
  GLEANER_BROKER_URL: redis://:${REDIS_PASSWORD:?Put a random REDIS_PASSWORD of letters and digits in .env}@redis/0
  GLEANER_STORAGE_URL: ${GLEANER_STORAGE_URL:-/data/blobs}
  GLEANER_STOP_SECONDS: "30"
  # These are passed on if they are set.
  GLEANER_CACHE_GB:
  GLEANER_CORES:
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_DEFAULT_REGION:

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-gleaner: &gleaner
  <<: *confined
  build: { context: ., dockerfile: docker/Dockerfile }
  environment: *environment
  init: true
  stop_grace_period: 45s
  networks: [default, data]
  depends_on:
    migrate: { condition: service_completed_successfully }

x-worker: &worker
  <<: *gleaner
  command: [worker]
  volumes: ["blobs:/data/blobs", "cache:/data/cache"]
  healthcheck:
    test: [CMD, python, /opt/gleaner/healthcheck.py, worker]

services:
  api:
    <<: *gleaner
    command: [serve, --host, 0.0.0.0, --port, "8000", --grpc-port, "50051", --workers, "0"]
    environment:
      <<: *environment
      GLEANER_API_KEY: ${GLEANER_API_KEY:?Put a random GLEANER_API_KEY in .env}
      GLEANER_ALLOWED_HOSTS: api,${GLEANER_ALLOWED_HOSTS:-}
    ports:
      - ${GLEANER_BIND:-127.0.0.1}:8000:8000
      - ${GLEANER_BIND:-127.0.0.1}:50051:50051
    volumes: ["home:/data/home", "blobs:/data/blobs", "cache:/data/cache", "backup:/data/backup"]
    healthcheck:
      test: [CMD, python, /opt/gleaner/healthcheck.py, "8000"]

  worker:
    <<: *worker
    deploy:
      replicas: ${GLEANER_WORKERS:-2}

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      dockerfile: docker/Dockerfile
      args: { TORCH_INDEX: "" }
    command: [worker, --workers, "${GLEANER_GPUS:-1}"]
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }

  migrate:
    <<: *gleaner
    command: [migrate]
    restart: "no"
    volumes: ["blobs:/data/blobs"]
    healthcheck: { disable: true }
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }

  postgres:
    <<: *confined
    image: postgres:15-bookworm
    user: postgres
    environment:
      POSTGRES_USER: gleaner
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put a random POSTGRES_PASSWORD in .env}
    networks: [data]
    shm_size: 256mb
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, gleaner]
      interval: 5s
      retries: 24

  # It has no volume: the database is the truth, and lost messages are sent again.
  redis:
    <<: *confined
    image: redis:7.0-bookworm
    user: redis
    command: [sh, -c, 'exec redis-server --save "" --requirepass "$$REDISCLI_AUTH"']
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Put a random REDIS_PASSWORD of letters and digits in .env}
    networks: [data]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      retries: 12

networks:
  default:
  data: { internal: true }

volumes:
  backup:
  blobs:
  cache:
  database:
  home:
