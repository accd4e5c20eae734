#!/bin/bash
set -euo pipefail

as_root() { MYSQL_PWD=$MYSQL_ROOT_PASSWORD mysql -u root; }

# The dump is SQL from outside. It gets rights on world_x alone, and --binary-mode turns off the
# client's own commands, such as `system`.
seed_password=$(head -c 24 /dev/urandom | base64)
as_root <<SQL
CREATE USER seed@localhost IDENTIFIED BY '$seed_password';
GRANT ALL ON \`world\_x\`.* TO seed@localhost;
CREATE DATABASE world_x;
SQL
MYSQL_PWD=$seed_password mysql -u seed --binary-mode --local-infile=0 \
  --default-character-set=utf8mb4 world_x </seed/world_x.sql

# A dump that was cut short between two statements loads without an error.
as_root <<'SQL'
DROP USER seed@localhost;
USE world_x;
DO (SELECT COUNT(*) FROM city), (SELECT COUNT(*) FROM country),
  (SELECT COUNT(*) FROM countryinfo), (SELECT COUNT(*) FROM countrylanguage);
SQL
