#!/bin/bash
# Runs last. The file says that the seed is whole, and which one it was, if any.
set -euo pipefail

if [ -f /docker-entrypoint-initdb.d/10-world-x.sh ]; then
  sha256sum /seed/world_x.sql
fi >/var/lib/mysql/seed.sha256
