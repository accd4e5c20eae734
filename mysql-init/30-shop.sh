#!/bin/bash
set -euo pipefail

as_root() { MYSQL_PWD=$MYSQL_ROOT_PASSWORD mysql -u root "$@"; }

as_root <<SQL
SET sql_mode = 'NO_BACKSLASH_ESCAPES';
CREATE DATABASE shop;
GRANT SELECT, SHOW VIEW ON shop.* TO demo_user;
CREATE USER shop_loader IDENTIFIED BY '${SHOP_LOADER_PASSWORD//\'/\'\'}';
GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, INDEX, REFERENCES,
  CREATE TEMPORARY TABLES, LOCK TABLES ON shop.* TO shop_loader;
GRANT REFERENCES ON *.* TO shop_loader;
SQL

as_root shop </docker-entrypoint-initdb.d/shop/shop.sql

# So often, because after a long stop the missed days must be there before Airflow's first run.
as_root shop -e 'CREATE EVENT keep_trading ON SCHEDULE EVERY 5 SECOND DO CALL make_up_days()'
