name: CI

on:
  push:
    branches: [main]
  pull_request:
  # Against the newest releases on npm and PyPI.
  schedule:
    - cron: "17 4 * * 1"

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 20
          cache: npm
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: actions/cache@v4
        with:
          path: ~/.cache/spancast
          key: servers-${{ hashFiles('test/support/servers/**') }}
      - run: .ci/run
        env:
          CHROMIUM: /usr/bin/google-chrome
          SPANCAST_TEST_NEWEST: ${{ github.event_name == 'schedule' && '1' || '' }}
