name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      # Most of the tests' time is drivers compiling, unless they have seen the kernels before.
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cache/pocl
            ~/.cache/mesa_shader_cache*
          key: drivers-${{ github.run_id }}
          restore-keys: drivers-
      - run: touch "$RUNNER_TEMP/start" && .ci/run
      # Mesa limits the size of its cache, and PoCL does not.
      - name: Drop the programs that PoCL did not use in this run
        run: find ~/.cache/pocl -name last_accessed ! -newer "$RUNNER_TEMP/start" -printf '%h\0' | xargs -0 -r rm -r
