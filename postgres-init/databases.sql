-- Airflow and the check history each get a database that the other cannot enter.
\getenv airflow_password AIRFLOW_DB_PASSWORD
\getenv history_password HISTORY_DB_PASSWORD

CREATE USER airflow PASSWORD :'airflow_password';
CREATE DATABASE airflow OWNER airflow;

CREATE USER dq PASSWORD :'history_password';
CREATE DATABASE dq OWNER dq;

REVOKE ALL ON DATABASE airflow, dq FROM PUBLIC;
