# shellcheck shell=sh
# What the scripts share. They run from the project's root.

say() { printf '%s\n' "$*" >&2; }

die() {
  say "Error: $*"
  exit 1
}

# Prints a plain setting as Compose would take it: from the environment, or else from .env.
# .env is read, not sourced, because its values are not shell code.
setting() {
  printenv "$1" || sed -n "s/^$1=//p" .env | tail -n 1 |
    sed -e 's/[[:space:]][[:space:]]*#.*//' -e 's/[[:space:]]*$//' -e "s/^[\"']\(.*\)[\"']$/\1/"
}

# Compose's own rule, because Compose can't be asked while the secrets are missing.
project_name() {
  name=$(setting COMPOSE_PROJECT_NAME 2>/dev/null)
  echo "${name:-${PWD##*/}}" | tr '[:upper:]' '[:lower:]' | tr -cd 'a-z0-9_-' | sed 's/^[_-]*//'
}

has_volume() { docker volume inspect "$(project_name)_$1" >/dev/null 2>&1; }

# Airflow writes here as the host's user. It never runs as root, so root hands the folder over.
share_uncommitted() {
  mkdir -p great_expectations/uncommitted
  [ "$(id -u)" != 0 ] || chown -R "$(setting AIRFLOW_UID)" great_expectations/uncommitted
}
