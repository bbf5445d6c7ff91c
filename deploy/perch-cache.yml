# Keeps Perch's cache between jobs, and fails when hits are lost or become slower. Copy it to
# .github/workflows/, and adapt the two steps marked YOURS. docs/ci.md explains it.
name: Perch cache

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  cache-hits:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    env:
      PERCH_CACHE_DIR: /var/tmp/perch-cache
    steps:
      - name: Install what the actions need
        run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git zstd

      - uses: actions/checkout@v4

      # YOURS: give Perch's `repository` and a fixed `ref`. As it stands, it suits Perch's own repository.
      - uses: actions/checkout@v4
        with:
          path: perch

      - name: Install Perch's packages
        id: source
        run: |
          # shellcheck source=/dev/null
          source perch/scripts/lib/setup.sh
          perch_install_packages perch/scripts/packages.txt
          sum=$({ git -C perch rev-parse HEAD; dpkg-query --show; } | sha256sum)
          echo "sum=${sum%% *}" >>"$GITHUB_OUTPUT"
          echo "$PWD/perch/build/bin" >>"$GITHUB_PATH"

      # An entry is good only for the very worker that made it, so the build is kept too.
      - name: Restore Perch
        id: build
        uses: actions/cache@v4
        with:
          path: |
            perch/build/bin
            perch/build/lib
          key: perch-build-${{ steps.source.outputs.sum }}

      - name: Build Perch
        if: steps.build.outputs.cache-hit != 'true'
        run: |
          # shellcheck source=/dev/null
          source perch/scripts/lib/setup.sh
          perch_configure perch/build -DPERCH_BUILD_TESTS=OFF
          cmake --build perch/build

      # YOURS: put the IR that your program submits in modules/.
      - name: Make the modules
        run: |
          mkdir modules
          clang-22 -O2 -Xclang -disable-llvm-passes -fno-math-errno -c -emit-llvm \
            perch/examples/frames.c -o modules/frames.bc

      # Runners differ in their processors, which are part of an artifact's key.
      - name: Name the cache
        id: name
        run: |
          cpu=$(grep -m 2 -E '^(model name|flags)' /proc/cpuinfo | sha256sum)
          inputs=$({ stat -L -c '%s %y' perch/build/bin/perch-worker /usr/bin/ld; sha256sum modules/*; } | sha256sum)
          echo "family=perch-cache-${cpu%% *}-" >>"$GITHUB_OUTPUT"
          echo "inputs=${inputs%% *}" >>"$GITHUB_OUTPUT"

      # It is saved only if the job succeeds, so a regression never becomes the baseline.
      - name: Restore the cache and the baseline
        id: cache
        uses: actions/cache@v4
        with:
          path: |
            ${{ env.PERCH_CACHE_DIR }}
            baseline.json
          key: ${{ steps.name.outputs.family }}${{ steps.name.outputs.inputs }}
          restore-keys: ${{ steps.name.outputs.family }}

      - name: Measure
        env:
          EXACT: ${{ steps.cache.outputs.cache-hit }}
        run: |
          checks=()
          # With the same modules, tools and processor, nothing has a reason to miss.
          if [[ $EXACT == true ]]; then checks+=(--min-hit-rate 100%); fi
          if [[ -f baseline.json ]]; then checks+=(--baseline baseline.json); fi
          status=0
          perch bench cache "${checks[@]}" --output results.json modules/* >table.txt 2>&1 || status=$?
          cat table.txt
          { printf '## Perch cache\n\n'; sed 's/^/    /' table.txt; } >>"$GITHUB_STEP_SUMMARY"
          exit "$status"

      - name: Fill the cache for the next job
        run: |
          perch prefetch modules
          perch stop
          cp results.json baseline.json

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: perch-cache-results
          path: results.json
