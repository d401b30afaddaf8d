name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        node: ["20", "lts/*"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
          check-latest: true
          cache: npm

      - uses: mamba-org/setup-micromamba@v2
        if: runner.os == 'Linux'
        with:
          init-shell: none

      - name: Everything, with the real agents
        if: runner.os == 'Linux'
        # The agents run in a user namespace with no network, which Ubuntu's AppArmor forbids by default.
        run: |
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          .ci/run

      - name: The suites of which that runs only a part
        if: runner.os == 'Linux'
        env:
          SPINNEY_TEST_REQUIRE_ALL: "1"
        run: |
          npm run test:newest-git
          npm run test:piped
          npm run test:machine
          npm run test:agents

      - name: All that runs on macOS
        if: runner.os == 'macOS'
        # A test whose program is missing is skipped by name.
        run: |
          brew install bash fish git-lfs htop tmux
          npm ci
          npm ci --prefix test/tools --ignore-scripts
          npm run typecheck
          npm test
          npm run test:machine
          npm run test:packed -- -t README

      - name: Installs from a git URL
        run: npm run test:packed -- -t 'git URL'
