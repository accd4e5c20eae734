# Start it with `make up`, which writes .env and fetches world_x first.
# Put changes of your own in docker-compose.override.yml.

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "3"}

x-health: &health
  interval: 5s
  timeout: 10s
  retries: 6
  start_period: 5m

x-airflow-environment: &airflow-environment
  # All of .env reaches Airflow, so that your own sources can use it. These must not.
  MYSQL_ROOT_PASSWORD: ""
  POSTGRES_PASSWORD: ""
  MINIO_ROOT_PASSWORD: ""
  AIRFLOW_ADMIN_PASSWORD: ""

  # .env has these addresses as the host sees them.
  GE_ROOT_DIR: /opt/airflow/great_expectations
  WORLD_DB_URL: mysql+pymysql://demo_user@mysql/world_x
  DQ_HISTORY_URL: postgresql+psycopg://dq:${HISTORY_DB_PASSWORD:?run make up}@postgres/dq
  DQ_S3_ENDPOINT: http://minio:9000

  AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${AIRFLOW_DB_PASSWORD:?run make up}@postgres/airflow
  AIRFLOW__CORE__AUTH_MANAGER: airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager
  AIRFLOW__CORE__FERNET_KEY: ${AIRFLOW_FERNET_KEY:?run make up}
  AIRFLOW__API__SECRET_KEY: ${AIRFLOW_API_SECRET:?run make up}
  AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?run make up}
  AIRFLOW__API__BASE_URL: ${DQ_AIRFLOW_URL:?run make up}
  AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://airflow-webserver:8080/execution/
  AIRFLOW__CORE__EXECUTOR: LocalExecutor
  AIRFLOW__CORE__PARALLELISM: ${AIRFLOW_PARALLELISM:-4}
  AIRFLOW__CORE__LOAD_EXAMPLES: "false"
  AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: "false"
  AIRFLOW__DAG_PROCESSOR__REFRESH_INTERVAL: "20"
  AIRFLOW__LOGGING__NAMESPACE_LEVELS: alembic=WARNING great_expectations=WARNING
  # It would load its scripts from a CDN.
  AIRFLOW__API__ENABLE_SWAGGER_UI: "false"
  GX_ANALYTICS_ENABLED: "false"
  PYTHONDONTWRITEBYTECODE: "1"

x-airflow: &airflow
  <<: *service
  image: ${COMPOSE_PROJECT_NAME}-airflow
  pull_policy: never
  init: true
  user: ${AIRFLOW_UID:?run make up}:0
  env_file: .env
  environment: *airflow-environment
  volumes:
    - ./airflow/dags:/opt/airflow/dags:ro
    - ./great_expectations:/opt/airflow/great_expectations:ro
    - ./great_expectations/uncommitted:/opt/airflow/great_expectations/uncommitted
    - airflow-logs:/opt/airflow/logs
  # Not on MySQL: when it is down, Airflow must still run and say so.
  depends_on:
    airflow-init: {condition: service_completed_successfully}
    minio-init: {condition: service_completed_successfully}

services:
  mysql:
    <<: *service
    image: mysql:8.4
    user: mysql
    entrypoint: [sh, /docker-entrypoint-initdb.d/refuse-half-seeded]
    command: [mysqld]
    environment:
      MYSQL_ROOT_PASSWORD: ${MYSQL_ROOT_PASSWORD:?run make up}
      MYSQL_ROOT_HOST: localhost
      WORLD_DB_PASSWORD: ${WORLD_DB_PASSWORD:?run make up}
    ports: ["127.0.0.1:${MYSQL_PORT:?run make up}:3306"]
    volumes:
      - mysql-data:/var/lib/mysql
      - ./mysql-init:/docker-entrypoint-initdb.d:ro
      - ./.cache/seed:/seed:ro
    healthcheck:
      <<: *health
      # Over TCP, which stays off until the seed is in.
      test: MYSQL_PWD=$$WORLD_DB_PASSWORD mysql -h 127.0.0.1 -u demo_user world_x -e 'DO 1'

  postgres:
    <<: *service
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

  minio:
    <<: *service
    image: &minio-image pgsty/silo:RELEASE.2026-11-12T00-00-00Z
    command: [server, /data, --console-address, ":9001"]
    environment:
      MINIO_ROOT_USER: minio_admin
      MINIO_ROOT_PASSWORD: ${MINIO_ROOT_PASSWORD:?run make up}
      MINIO_UPDATE: "off"
    ports:
      - 127.0.0.1:${MINIO_PORT:?run make up}:9000
      - 127.0.0.1:${MINIO_CONSOLE_PORT:?run make up}:9001
    volumes: ["minio-data:/data"]
    healthcheck:
      <<: *health
      test: [CMD, curl, -fs, "http://127.0.0.1:9000/minio/health/ready"]

  minio-init:
    <<: *service
    image: *minio-image
    restart: "no"
    user: "65534"
    entrypoint: [sh, /minio-init/create-bucket.sh]
    environment:
      MC_CONFIG_DIR: /tmp/mc
      MC_HOST_stack: http://minio_admin:${MINIO_ROOT_PASSWORD:?run make up}@minio:9000
      DQ_S3_BUCKET: ${DQ_S3_BUCKET:?run make up}
      DQ_S3_ACCESS_KEY: ${DQ_S3_ACCESS_KEY:?run make up}
      DQ_S3_SECRET_KEY: ${DQ_S3_SECRET_KEY:?run make up}
    volumes: ["./minio-init:/minio-init:ro"]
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
    environment:
      <<: *airflow-environment
      AIRFLOW_ADMIN_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?run make up}
    depends_on:
      postgres: {condition: service_healthy}

  airflow-webserver:
    <<: *airflow
    command: [airflow, api-server]
    environment:
      <<: *airflow-environment
      # `make run` logs in from this container, which runs no tasks.
      AIRFLOW_ADMIN_PASSWORD: ${AIRFLOW_ADMIN_PASSWORD:?run make up}
    ports: ["127.0.0.1:${AIRFLOW_PORT:?run make up}:8080"]
    healthcheck:
      <<: *health
      test: [CMD, python, -S, /opt/healthcheck.py, metadatabase]

  airflow-scheduler:
    <<: *airflow
    command: [airflow, scheduler]
    # Tasks run here, and report to the web server.
    depends_on:
      airflow-webserver: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -S, /opt/healthcheck.py, scheduler]

  airflow-dag-processor:
    <<: *airflow
    command: [airflow, dag-processor]
    healthcheck:
      <<: *health
      test: [CMD, python, -S, /opt/healthcheck.py, dag_processor]

volumes:
  mysql-data:
  postgres-data:
  minio-data:
  airflow-logs:
