#!/bin/bash
# Runs last. The file says that the seed is whole, and which one it was.
set -euo pipefail

sha256sum /seed/world_x.sql >/var/lib/mysql/seed.sha256
