# Set the three secrets, in the environment or in .env, then:
#   docker compose up --build --scale worker=3
# The passwords go into URLs, so use letters and digits: openssl rand -hex 24

x-elengine: &elengine
  build: .
  restart: unless-stopped
  init: true
  volumes:
    - files:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

x-connections: &connections
  ELENGINE_BROKER_URL: "redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD}@redis:6379/0"
  ELENGINE_DATABASE_URL: "postgresql://elengine:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}@postgres/elengine"
  ELENGINE_STORAGE_URL: /data/files

services:
  gateway:
    <<: *elengine
    command: [elengine, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *connections
      ELENGINE_API_KEY: "${ELENGINE_API_KEY:?set ELENGINE_API_KEY}"
    ports:
      # Only this machine, until TLS is in front.
      - "${ELENGINE_PUBLISH:-127.0.0.1:8000}:8000"
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health/ready')"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *elengine
    command: [elengine, worker]
    environment: *connections
    stop_grace_period: 15s
    healthcheck:
      test: [CMD, elengine, ping]
      interval: 30s
      start_period: 60s

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?set REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: "${REDIS_PASSWORD:?set REDIS_PASSWORD}"
    volumes:
      - broker:/data
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep PONG"]
      interval: 5s

  postgres:
    image: postgres:17-alpine
    restart: unless-stopped
    environment:
      POSTGRES_USER: elengine
      POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}"
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, elengine]
      interval: 5s

volumes:
  broker:
  database:
  files:
