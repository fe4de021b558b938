# One nginx, Valkey and the package pool. See docs/containers.md.

name: atp

x-confined: &confined
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  # Docker's default driver never rotates, and would fill the disk.
  logging: {driver: local}

services:
  nginx:
    <<: *confined
    image: atp-nginx
    build: ..
    user: "101:101"
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - ./nginx.conf:/etc/nginx/nginx.conf:ro
      - ./audit.conf:/etc/nginx/audit.conf:ro
      - audit:/var/log/atp
    secrets: [atp.keys, atp.secret, model.key, pool.key, valkey.password]
    ulimits:
      nofile: 16384
    stop_signal: SIGQUIT
    stop_grace_period: 130s
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9113/status"]
    # Compose stops these two after nginx, whose turns need them to the end.
    depends_on: [pool, valkey]

  valkey:
    <<: *confined
    image: valkey/valkey:9
    user: "999:999"
    command:
      - sh
      - -c
      - >-
        exec valkey-server --dir /data --appendonly yes --appendfsync always
        --maxmemory 2gb --maxmemory-policy noeviction
        --requirepass "$$(cat /run/secrets/valkey.password)"
    volumes: ["valkey:/data"]
    secrets: [valkey.password]

  pool:
    <<: *confined
    image: atp-pool
    build: {context: .., target: pool}
    secrets: [pool.key]
    # The default profiles forbid the namespaces and the /proc of a call's sandbox.
    security_opt:
      - no-new-privileges
      - apparmor=unconfined
      - seccomp=unconfined
      - systempaths=unconfined
    mem_limit: 2g
    pids_limit: 1024
    stop_grace_period: 60s

volumes:
  audit:
  valkey:

secrets:
  atp.keys: {file: secrets/atp.keys}
  atp.secret: {file: secrets/atp.secret}
  model.key: {file: secrets/model.key}
  pool.key: {file: secrets/pool.key}
  valkey.password: {file: secrets/valkey.password}
