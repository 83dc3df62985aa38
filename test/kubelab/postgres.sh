#!/bin/bash
# Does what the chart needs of the official image's entrypoint.
set -e
if [ ! -e "$PGDATA/PG_VERSION" ]; then
  initdb --no-sync --encoding UTF8 --username "$POSTGRES_USER" --pwfile <(echo "$POSTGRES_PASSWORD")
  echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"
  echo "CREATE DATABASE $POSTGRES_USER" | postgres --single postgres
fi
exec postgres -c listen_addresses='*'
