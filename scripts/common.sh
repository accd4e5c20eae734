# shellcheck shell=sh
# What the scripts share. They run from the project's root.

say() { printf '%s\n' "$*" >&2; }

die() {
  say "Error: $*"
  exit 1
}

check_docker() {
  command -v docker >/dev/null ||
    die "Docker is not installed. See https://docs.docker.com/get-docker/."
  docker compose version >/dev/null 2>&1 ||
    die "Docker Compose is not installed. See https://docs.docker.com/compose/install/."
  docker info >/dev/null 2>&1 ||
    die "No Docker engine answers. Start it, and see that you may use it: try 'docker info'."
}

env_file=.env
line_of() { echo "^[[:space:]]*(export +)?$1 *= *"; }

# Prints a value in .env, which is read, not sourced, because its values are not shell code.
written() {
  [ ! -f "$env_file" ] || sed -nE "s/$(line_of "$1")//p" "$env_file" | tail -n 1 | sed -E \
    -e "s/^'([^']*)'.*/\1/; t" -e 's/^"([^"]*)".*/\1/; t' -e 's/[[:space:]]+(#.*)?$//'
}

# Prints a plain setting as Compose would take it: from the environment, or else from .env.
setting() { printenv "$1" || written "$1"; }

# put NAME VALUE: sets a line of .env. A new one goes to the top, as later lines may refer to it.
put() (
  umask 077
  { grep -qE "$(line_of "$1")" "$env_file" || echo "$1="; cat "$env_file"; } |
    LINE="$1=$2" awk -v old="$(line_of "$1")" '$0 ~ old {$0 = ENVIRON["LINE"]} 1' >.env.new
  mv .env.new "$env_file"
)

# Whether one of the Compose file's profiles is on.
runs() { written COMPOSE_PROFILES | tr , '\n' | grep -qx "$1"; }

# Compose's own rule, because Compose can't be asked while the secrets are missing.
project_name() {
  name=$(setting COMPOSE_PROJECT_NAME)
  echo "${name:-${PWD##*/}}" | tr '[:upper:]' '[:lower:]' | tr -cd 'a-z0-9_-' | sed 's/^[_-]*//'
}

has_volume() { docker volume inspect "$(project_name)_$1" >/dev/null 2>&1; }

volumes() { docker volume ls --quiet --filter "label=com.docker.compose.project=$(project_name)"; }

# An image for odd jobs, which the build needs anyway.
base_image() { sed -n 's/^FROM //p' airflow/Dockerfile; }

# Airflow writes to these folders as the host's user. It never runs as root, so root hands them over.
share() {
  mkdir -p "$@"
  [ "$(id -u)" != 0 ] || chown -R "$(setting AIRFLOW_UID)" "$@"
}

share_with_tasks() { share great_expectations/uncommitted great_expectations/inbox; }

require_stack() {
  [ -n "$(docker compose ps --quiet --status running airflow-webserver 2>/dev/null)" ] ||
    die "The stack is not running. Start it with 'make up'."
}
