# Start it with `make up`, which first writes .env and works out two things from it:
#   COMPOSE_PROFILES  MySQL, Postgres and MinIO each start only if an address in .env points at it.
#   .env.containers   The settings that differ inside a container, such as those addresses.
# Put changes of your own in docker-compose.override.yml.

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

x-health: &health
  start_period: 5m
  start_interval: 2s
  interval: 15s
  timeout: 10s
  retries: 6

x-airflow-environment: &airflow-environment
  # All of .env reaches Airflow, so that your own sources can use it. These must not.
  MYSQL_ROOT_PASSWORD: ""
  POSTGRES_PASSWORD: ""
  MINIO_ROOT_PASSWORD: ""
  AIRFLOW_ADMIN_PASSWORD: ""

  GE_ROOT_DIR: /opt/airflow/great_expectations
  AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?run make up}
  AIRFLOW__API__SECRET_KEY: ${AIRFLOW_API_SECRET:?run make up}
  AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?run make up}
  AIRFLOW__API__BASE_URL: ${DQ_AIRFLOW_URL:?run make up}

x-airflow: &airflow
  <<: *service
  image: ${COMPOSE_PROJECT_NAME}-airflow
  pull_policy: never
  init: true
  user: ${AIRFLOW_UID:?run make up}:0
  # Each overrides those before it.
  env_file: [airflow/defaults.env, .env, .env.containers]
  environment: *airflow-environment
  extra_hosts: ["host.docker.internal:host-gateway"]
  volumes:
    - &dags ./airflow/dags:/opt/airflow/dags:ro
    - &project ./great_expectations:/opt/airflow/great_expectations:ro
    - &inbox ./great_expectations/inbox:/opt/airflow/great_expectations/inbox
    - ./great_expectations/uncommitted:/opt/airflow/great_expectations/uncommitted
    - airflow-logs:/opt/airflow/logs
  depends_on:
    airflow-init: {condition: service_completed_successfully}

services:
  mysql:
    <<: *service
    profiles: [mysql]
    image: mysql:8.4
    user: mysql
    entrypoint: [sh, /docker-entrypoint-initdb.d/refuse-half-seeded]
    command: [mysqld]
    environment:
      MYSQL_ROOT_PASSWORD: ${MYSQL_ROOT_PASSWORD:?run make up}
      MYSQL_ROOT_HOST: localhost
      WORLD_DB_PASSWORD: ${WORLD_DB_PASSWORD:?run make up}
      SHOP_LOADER_PASSWORD: ${SHOP_LOADER_PASSWORD:-}
    ports: ["127.0.0.1:${MYSQL_PORT:?run make up}:3306"]
    volumes:
      - mysql-data:/var/lib/mysql
      - ./mysql-init:/docker-entrypoint-initdb.d:ro
      - ./.cache/seed:/seed:ro
    healthcheck:
      <<: *health
      # Over TCP, which stays off until the seed is in.
      test: MYSQL_PWD=$$WORLD_DB_PASSWORD mysql -h 127.0.0.1 -u demo_user -e 'DO 1'

  postgres:
    <<: *service
    profiles: [postgres]
    image: postgres:17
    user: postgres
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make up}
      AIRFLOW_DB_PASSWORD: ${AIRFLOW_DB_PASSWORD:?run make up}
      HISTORY_DB_PASSWORD: ${HISTORY_DB_PASSWORD:?run make up}
    ports: ["127.0.0.1:${POSTGRES_PORT:?run make up}:5432"]
    volumes:
      - postgres-data:/var/lib/postgresql/data
      - ./postgres-init:/docker-entrypoint-initdb.d:ro
    healthcheck:
      <<: *health
      test: pg_isready -h 127.0.0.1 -U postgres

  # Docker fills an empty volume from the folder that it covers, owner and all. So MinIO gets one
  # that it may write to, and nothing has to run as root.
  minio-volume:
    <<: *service
    profiles: [minio]
    image: ${COMPOSE_PROJECT_NAME}-airflow
    pull_policy: never
    restart: "no"
    user: "1000:1000"
    command: [test, -w, /opt/minio-volume/data]
    volumes: ["minio-data:/opt/minio-volume"]

  minio:
    <<: *service
    profiles: [minio]
    image: &minio-image pgsty/silo:RELEASE.2026-11-12T00-00-00Z
    user: "1000:1000"
    command: [server, /data/data, --console-address, ":9001"]
    environment:
      MINIO_ROOT_USER: minio_admin
      MINIO_ROOT_PASSWORD: ${MINIO_ROOT_PASSWORD:?run make up}
      MINIO_UPDATE: "off"
    ports:
      - 127.0.0.1:${MINIO_PORT:?run make up}:9000
      - 127.0.0.1:${MINIO_CONSOLE_PORT:?run make up}:9001
    volumes: ["minio-data:/data:nocopy"]
    depends_on:
      minio-volume: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      # Unlike /ready, this fails until the storage takes writes.
      test: [CMD, curl, -fs, "http://127.0.0.1:9000/minio/health/cluster"]

  minio-init:
    <<: *service
    profiles: [minio]
    image: *minio-image
    restart: "no"
    user: "65534:65534"
    entrypoint: [sh, /minio-init/create-bucket.sh]
    environment:
      MC_CONFIG_DIR: /tmp/mc
      MC_HOST_stack: http://minio_admin:${MINIO_ROOT_PASSWORD:?run make up}@minio:9000
      DQ_S3_BUCKET: ${DQ_S3_BUCKET:-}
      DQ_S3_ACCESS_KEY: ${DQ_S3_ACCESS_KEY:-}
      DQ_S3_SECRET_KEY: ${DQ_S3_SECRET_KEY:-}
    volumes: ["./minio-init:/minio-init:ro"]
    tmpfs: [/data]
    depends_on:
      minio: {condition: service_healthy}

  airflow-init:
    <<: *airflow
    build: {context: ., dockerfile: airflow/Dockerfile}
    restart: "no"
    command:
      - sh
      - -ec
      - |
        airflow db migrate
        airflow users create --role Admin --username demo_user --password "$$AIRFLOW_ADMIN_PASSWORD" \
          --firstname Demo --lastname User --email demo_user@example.com
        # Airflow shows a plugin's tab only to roles that may read its list of plugins.
        airflow roles add-perms Viewer User --action can_read --resource Plugins
    environment:
      <<: *airflow-environment
      AIRFLOW_ADMIN_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?run make up}
    depends_on:
      postgres: {condition: service_healthy, required: false}

  airflow-webserver:
    <<: *airflow
    command: [airflow, api-server, --proxy-headers]
    environment:
      <<: *airflow-environment
      # `make run` logs in from this container, which runs no tasks.
      AIRFLOW_ADMIN_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?run make up}
    ports: ["127.0.0.1:${AIRFLOW_PORT:?run make up}:8080"]
    healthcheck:
      <<: *health
      test: [CMD, python, -S, /opt/healthcheck.py, metadatabase]

  airflow-dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck:
      <<: *health
      test: [CMD, python, -S, /opt/healthcheck.py, dag_processor]

  airflow-triggerer:
    <<: *airflow
    command: [airflow, triggerer]
    healthcheck:
      <<: *health
      test: [CMD, python, -S, /opt/healthcheck.py, triggerer]

  airflow-scheduler:
    <<: *airflow
    command: [python, /opt/preloaded.py, scheduler]
    # A run may be due at once, so this waits for all that a task needs.
    depends_on:
      airflow-webserver: {condition: service_healthy}
      mysql: {condition: service_healthy, required: false}
      minio-init: {condition: service_completed_successfully, required: false}
    healthcheck:
      <<: *health
      test: [CMD, python, -S, /opt/healthcheck.py, scheduler]

  # With DQ_RETENTION_DAYS, this deletes older task logs.
  airflow-log-pruner:
    <<: *airflow
    profiles: [retention]
    command: [python, -m, dq.airflow.log_pruner]
    volumes: ["airflow-logs:/opt/airflow/logs"]
    depends_on:
      minio-init: {condition: service_completed_successfully, required: false}

  # With `make up WORKERS=3`, tasks run in these, and not in the scheduler.
  airflow-worker:
    <<: *airflow
    profiles: [workers]
    scale: ${WORKERS:-0}
    command: [python, /opt/preloaded.py, celery, worker]
    volumes: [*dags, *project, *inbox]
    depends_on:
      airflow-webserver: {condition: service_healthy}
      valkey: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -S, /opt/healthcheck.py, worker]

  valkey:
    <<: *service
    profiles: [workers]
    image: valkey/valkey:8.1
    user: valkey
    # It keeps nothing: Airflow queues a lost task again.
    command: [sh, -c, 'exec valkey-server --save "" --requirepass "$$REDISCLI_AUTH"']
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD:?run make up}
    healthcheck:
      <<: *health
      test: valkey-cli ping | grep -q PONG

  # `docker compose run --rm dq ...` is the dq command, with the right to write suites.
  dq:
    <<: *airflow
    profiles: [tools]
    restart: "no"
    entrypoint: [dq]
    command: [--help]
    volumes: ["./great_expectations:/opt/airflow/great_expectations"]
    depends_on: []

volumes:
  mysql-data:
  postgres-data:
  minio-data:
  airflow-logs:
