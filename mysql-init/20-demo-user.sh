#!/bin/bash
set -euo pipefail

MYSQL_PWD=$MYSQL_ROOT_PASSWORD mysql -u root <<SQL
SET sql_mode = 'NO_BACKSLASH_ESCAPES';
CREATE USER demo_user IDENTIFIED BY '${WORLD_DB_PASSWORD//\'/\'\'}';
GRANT SELECT, SHOW VIEW ON \`world\_x\`.* TO demo_user;
SQL
