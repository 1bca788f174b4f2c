# Remembot on one machine, with Postgres, Redis and HTTPS. See docs/operators/deploy.md.
name: remembot

x-remembot: &remembot
  image: remembot
  pull_policy: never # It is built here, and a registry's image of that name would be a stranger's.
  init: true
  restart: unless-stopped
  env_file: .env
  environment:
    PUBLIC_URL: https://${DOMAIN:?Set DOMAIN in .env}
    SECRET_KEY: ${SECRET_KEY:?Set SECRET_KEY in .env}
    ENCRYPTION_KEYS: ${ENCRYPTION_KEYS:?Set ENCRYPTION_KEYS in .env}
    DATABASE_URL: postgres://remembot:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgres:5432/remembot
    REDIS_URL: redis://redis:6379/0
  volumes:
    - files:/data # The web server stores an upload, and a worker reads it.
  extra_hosts: ["host.docker.internal:host-gateway"] # For a proxy that runs on this machine.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local # Unlike the default, it rotates.
  depends_on:
    prepare:
      condition: service_completed_successfully

services:
  prepare:
    <<: *remembot
    build:
      context: ..
      dockerfile: docker/Dockerfile
    command: [prepare]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_healthy

  web:
    <<: *remembot
    command: [web, --host, 0.0.0.0, --port, "8000"]
    stop_grace_period: 15s
    healthcheck: # It speaks for the workers too.
      test: # The empty ProxyHandler keeps it from asking the proxy that .env may name.
        - CMD
        - python
        - -c
        - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8000/healthz', timeout=9)
      interval: 30s
      timeout: 10s
      start_period: 60s

  replies:
    <<: *remembot
    command: [worker, replies]
    stop_grace_period: 150s # Longer than one model call may take.

  background:
    <<: *remembot
    command: [worker, background]
    stop_grace_period: 30s # A job that takes longer, such as an import, goes on after the next start.

  beat:
    <<: *remembot
    command: [beat]

  poller: # It is idle unless .env has TELEGRAM_POLLING=yes.
    <<: *remembot
    command: [poller]

  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    # Errors quote their statements and rows, and so people's messages.
    command: [postgres, -c, jit=off, -c, log_min_messages=fatal, -c, log_min_error_statement=panic]
    environment:
      POSTGRES_USER: remembot
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
      POSTGRES_INITDB_ARGS: -E UTF8 --locale=C.UTF-8 --locale-provider=builtin --builtin-locale=C.UTF-8
    volumes:
      - postgres:/var/lib/postgresql
    shm_size: 256m
    stop_grace_period: 60s
    logging: *logging
    healthcheck: # Over TCP, which the server that creates the database does not yet listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, remembot]
      interval: 5s
      start_period: 120s

  redis:
    image: redis:8-alpine
    restart: unless-stopped
    command: [redis-server, --save, ""] # It holds nothing that needs saving.
    logging: *logging
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  caddy:
    image: caddy:2-alpine
    restart: unless-stopped
    environment:
      DOMAIN: ${DOMAIN}
    ports: ["80:80", "443:443", "443:443/udp"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    logging: *logging
    depends_on: [web] # Not on its health: messages are taken in even while no worker runs.

volumes:
  files:
  postgres:
  certificates:
