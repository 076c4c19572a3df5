name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    name: Test (${{ matrix.name }})
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: current, kubernetes: "", ansible: "" }
          - { name: oldest, kubernetes: "1.25", ansible: "2.16" }
    env:
      KUBERNETES_VERSION: ${{ matrix.kubernetes }}
      ANSIBLE_CORE_VERSION: ${{ matrix.ansible }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      # The tests make network namespaces and switch between users.
      - run: sudo --preserve-env env "PATH=$PATH" "RUSTUP_HOME=$HOME/.rustup" .ci/run
