# Put POSTGRES_PASSWORD, REDIS_PASSWORD and RETINOME_API_KEY in .env (see docs/operations.md), then:
#   docker compose up -d                    with an NVIDIA GPU
#   docker compose up -d api worker-cpu     without one
#   docker compose --profile tls up -d      with a TLS proxy
#   docker compose run --rm backup          into the volume `backups`
#   deploy/upgrade.sh                       after checking out a new release
name: retinome

x-hardened: &hardened
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 20m, max-file: "5"}

# A variable without a value is passed on if .env or the shell sets it, and is otherwise unset in
# the container, even if the image sets it.
x-settings: &settings
  RETINOME_DATABASE_URL: ${RETINOME_DATABASE_URL:-postgresql://retinome:${POSTGRES_PASSWORD:?set it in .env}@postgres/retinome}
  RETINOME_BROKER_URL: ${RETINOME_BROKER_URL:-redis://:${REDIS_PASSWORD:?set it in .env}@redis/0}
  RETINOME_DEVICE: cpu
  # These two name paths on the host, which `volumes` mounts at the paths given here.
  RETINOME_WEIGHTS_DIR: ${RETINOME_WEIGHTS_DIR:+/weights}
  SSL_CERT_FILE: /etc/ssl/${SSL_CERT_FILE:+host-}certs/ca-certificates.crt
  RETINOME_CONCURRENCY:
  RETINOME_STORAGE_URL:
  RETINOME_S3_ENDPOINT:
  RETINOME_S3_REGION:
  RETINOME_S3_ACCESS_KEY:
  RETINOME_S3_SECRET_KEY:
  RETINOME_CORS_ORIGINS:
  RETINOME_RETENTION_DAYS:
  RETINOME_LOG_LEVEL:
  RETINOME_LINK_LIFETIME_S:
  RETINOME_WEBHOOK_URLS:
  RETINOME_WEBHOOK_SECRET:
  RETINOME_PACS_URL:
  RETINOME_PACS_TOKEN:
  RETINOME_DICOM_AE_TITLE:
  RETINOME_DICOM_UNSUPPORTED_STATUS:
  RETINOME_SCAN_WAIT_S:
  RETINOME_FHIR_PATIENT_ID_SYSTEM:
  RETINOME_FHIR_ACCESSION_SYSTEM:
  RETINOME_MAX_UPLOAD_MB:
  RETINOME_MAX_COHORT_UPLOAD_MB:
  RETINOME_MAX_COHORT_FILES:
  RETINOME_MAX_TABLE_MB:
  RETINOME_MAX_QUEUED:
  RETINOME_MAX_WAIT_S:
  RETINOME_MAX_ATTEMPTS:
  RETINOME_TIME_LIMIT_S:
  RETINOME_STUDY_TIME_LIMIT_S:
  RETINOME_LEASE_S:
  RETINOME_CLIENT_TIMEOUT_S:
  RETINOME_DATABASE_TIMEOUT_S:
  RETINOME_S3_TIMEOUT_S:
  RETINOME_WEBHOOK_TIMEOUT_S:
  RETINOME_PACS_TIMEOUT_S:
  OMP_NUM_THREADS:
  TZ:

x-volumes:
  - &data-volume ${RETINOME_DATA_DIR:-data}:/data
  - &certificate-volume ${SSL_CERT_FILE:-/dev/null}:/etc/ssl/host-certs/ca-certificates.crt:ro

x-retinome: &retinome
  <<: *hardened
  # The migrate service builds this image.
  image: retinome:${RETINOME_VERSION:-0.2.0}
  pull_policy: never
  init: true
  environment: *settings
  volumes:
    - *data-volume
    - *certificate-volume
    - ${RETINOME_WEIGHTS_DIR:-/dev/null}:/weights:ro
  stop_grace_period: 30s
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

x-worker: &worker
  <<: *retinome
  command: [worker]
  healthcheck:
    test:
      - CMD-SHELL
      - celery -b "$$RETINOME_BROKER_URL" inspect ping -t 5 | grep "images-.*@$$(hostname)"
    interval: 60s
    timeout: 20s
    start_period: 120s

services:
  api:
    <<: *retinome
    command: [serve, --host, 0.0.0.0]
    environment:
      <<: *settings
      RETINOME_API_KEY: ${RETINOME_API_KEY:?set it in .env}
      FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-${PROXY_NETWORK:-172.30.77}.14}
    ports: ["${PUBLISH_AT:-127.0.0.1:8000}:8000"]
    networks: [default, proxy]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 30s

  worker-gpu:
    <<: *worker
    image: retinome-gpu:${RETINOME_VERSION:-0.2.0}
    environment:
      <<: *settings
      RETINOME_DEVICE: ${RETINOME_DEVICE:-cuda}
      CUDA_VISIBLE_DEVICES:
    build:
      context: .
      dockerfile: Dockerfile.gpu
      # Resolves `FROM retinome` to the image of Dockerfile, which the migrate service builds.
      additional_contexts: {retinome: "service:migrate"}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  worker-cpu:
    <<: *worker
    profiles: [cpu]

  migrate:
    <<: *retinome
    build: .
    command: [migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  backup:
    <<: *retinome
    profiles: [tools]
    entrypoint: [sh, -c, 'exec retinome backup "/backups/$$(date -u +%Y-%m-%dT%H%M%SZ)"']
    restart: "no"
    volumes:
      - *data-volume
      - *certificate-volume
      - ${BACKUP_DIRECTORY:-backups}:/backups
    # Not on migrate: the backup before an upgrade must see the old schema.
    depends_on:
      postgres: {condition: service_healthy}

  proxy:
    <<: *hardened
    profiles: [tls]
    image: caddy:2.11
    user: "10001"
    # The image's executable has this file capability, and does not start without it.
    cap_add: [NET_BIND_SERVICE]
    tmpfs: ["/data:mode=1777", "/config:mode=1777"]
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - ${TLS_DIRECTORY:-./tls}:/tls:ro
    ports: ["${PUBLISH_TLS_AT:-443}:8443"]
    networks:
      proxy: {ipv4_address: "${PROXY_NETWORK:-172.30.77}.14"}
    depends_on: [api]

  postgres:
    <<: *hardened
    image: postgres:15-bookworm
    user: postgres
    # By default, the log of a failed statement quotes the row, which may hold patient data.
    command: [postgres, -c, log_error_verbosity=terse]
    shm_size: 256mb
    environment:
      POSTGRES_USER: retinome
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, retinome]
      interval: 5s
      start_period: 30s

  # No persistence: the database is the source of truth, and lost messages are sent again.
  redis:
    <<: *hardened
    image: redis:7.2-bookworm
    user: redis
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s

# The proxy has a fixed address, so that the API trusts its X-Forwarded-For header and no other.
networks:
  proxy:
    ipam:
      config: [{subnet: "${PROXY_NETWORK:-172.30.77}.0/28"}]

volumes:
  backups:
  data:
  database:
