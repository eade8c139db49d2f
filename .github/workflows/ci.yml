name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    name: Node ${{ matrix.node }}, Elasticsearch from ${{ matrix.services }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      # The runner's own browser, since Ubuntu packages Chromium only as a snap.
      CELLSTORE_TEST_CHROMIUM: /usr/bin/google-chrome
    strategy:
      fail-fast: false
      matrix:
        include:
          - { node: "20.19", services: testcontainers }
          - { node: "24", services: compose }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - name: Start docker-compose.yml
        if: matrix.services == 'compose'
        run: |
          docker compose up --wait
          echo "CELLSTORE_TEST_DATABASE_URL=postgres://cellstore:cellstore@127.0.0.1:5432/cellstore" >> "$GITHUB_ENV"
          echo "CELLSTORE_TEST_ELASTICSEARCH_URL=http://127.0.0.1:9200" >> "$GITHUB_ENV"
      - run: .ci/run

  citus:
    name: Citus
    runs-on: ubuntu-latest
    timeout-minutes: 40
    env:
      CELLSTORE_TEST_DATABASE_URL: postgres://cellstore@127.0.0.1:5433/cellstore
      CELLSTORE_TEST_ELASTICSEARCH_URL: http://127.0.0.1:9200
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: "24"
          cache: npm
      - run: docker compose --profile citus up --wait citus elasticsearch
      - run: npm ci --engine-strict && npm test
