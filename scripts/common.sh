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

# Not by Compose, which needs .env. An attestation would give even an unchanged image a new id, and
# Compose would then remake its containers.
build_image() {
  BUILDX_NO_DEFAULT_ATTESTATIONS=1 \
    docker build --tag "$(project_name)-airflow" --file airflow/Dockerfile .
}

# run_python MODULE ARGUMENT...: runs a script in that image, as the host's user.
run_python() {
  user=$(id -u):$(id -g)
  # In rootless Docker, a container's root is that user.
  ! docker info --format '{{.SecurityOptions}}' | grep -q rootless || user=0:0
  docker run --rm --interactive --network none --user "$user" --volume "$PWD:/project" \
    --workdir /project "$(project_name)-airflow" python -B -m "$@"
}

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
