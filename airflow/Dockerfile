FROM python:3.13-slim-trixie

ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1

# pip compiles what it installs, which cuts each task's import of GX to a third.
COPY requirements/runtime.txt /tmp/
RUN python -m venv /opt/venv \
 && pip install --no-deps --require-hashes --requirement /tmp/runtime.txt

# Compose runs this as the host's user, in group 0. That user has no entry in /etc/passwd,
# so its name and home come from the environment.
ENV AIRFLOW_HOME=/opt/airflow HOME=/opt/airflow USER=airflow
# The service minio-volume gives the last folders' owner to MinIO's new volume.
RUN install -d -m 775 /opt/airflow /opt/airflow/logs \
 && install -d -o 1000 -g 1000 /opt/minio-volume /opt/minio-volume/data

COPY airflow/healthcheck.py airflow/preloaded.py /opt/
COPY airflow/airflow_local_settings.py /opt/airflow/config/
COPY pyproject.toml README.md LICENSE /tmp/dq/
COPY src /tmp/dq/src
# The checkout's umask may have closed the copies to other users.
RUN chmod 644 /opt/*.py /opt/airflow/config/*.py \
 && pip install --no-deps --no-build-isolation /tmp/dq

USER 50000:0
WORKDIR /opt/airflow
CMD ["airflow", "--help"]
