#!/bin/sh
# Upgrade a Compose deployment to the release in this checkout: build, stop, back up, migrate, start.
# The arguments go to `docker compose up`, for example: deploy/upgrade.sh api worker-cpu
set -eu
cd "$(dirname "$0")/.."

# Only the services that will start are built, and the old release keeps running meanwhile.
docker compose build --with-dependencies "$@"
docker compose stop api worker-gpu worker-cpu
docker compose run --rm backup || {
    echo "The backup failed, so nothing was migrated. The service is stopped; start the previous" \
        "release from its checkout, or correct the error and run this again." >&2
    exit 1
}
docker compose run --rm migrate
docker compose up --detach "$@"
