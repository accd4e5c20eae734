name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
    inputs:
      faults:
        description: Run the slow tests too
        type: boolean

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      WORLD_X: sample
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The test of upgrading starts the released commit.
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
          cache: pip
          cache-dependency-path: requirements/dev.txt
      # The runner brings Docker, Chrome and shellcheck.
      - name: Remove the runner's MySQL, whose packages and data MariaDB can't share
        run: |
          sudo DEBIAN_FRONTEND=noninteractive apt-get purge -y 'mysql-server*' 'mysql-client*'
          sudo rm -rf /var/lib/mysql
      - name: Install MariaDB and Prometheus
        run: sudo apt-get update && sudo apt-get install -y --no-install-recommends mariadb-server prometheus
      - run: make test
      - run: make test-faults
        if: inputs.faults
