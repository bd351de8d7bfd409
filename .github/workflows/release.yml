# Builds a wheel and an archive of the program for each platform, tries both, and keeps them as
# artifacts of the run. It publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    name: ${{ matrix.target }}
    strategy:
      fail-fast: false
      matrix:
        # The containers have glibc 2.28, so what they build runs on older systems.
        include:
          - target: x86_64-unknown-linux-gnu
            runner: ubuntu-24.04
            container: quay.io/pypa/manylinux_2_28_x86_64
          - target: aarch64-unknown-linux-gnu
            runner: ubuntu-24.04-arm
            container: quay.io/pypa/manylinux_2_28_aarch64
          - target: aarch64-apple-darwin
            runner: macos-15
          - target: x86_64-apple-darwin
            runner: macos-15-intel
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 180
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: dtolnay/rust-toolchain@1.95.0

      - name: Take the oldest Python that the wheel serves
        if: matrix.container
        run: echo /opt/python/cp310-cp310/bin >> "$GITHUB_PATH"

      - name: Build the wheel
        uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: 2_28
          container: "off"
          args: --release --out dist

      - name: Build the archive
        run: |
          cargo build --locked --release --target "$TARGET"
          mkdir "tracesql-$TARGET"
          cp "target/$TARGET/release/tracesql" LICENSE README.md "tracesql-$TARGET"
          tar czf "dist/tracesql-$TARGET.tar.gz" "tracesql-$TARGET"

      - name: Try both
        run: |
          "tracesql-$TARGET/tracesql" fixtures/gpu-training -r summary
          python3 -m venv "$RUNNER_TEMP/fresh"
          "$RUNNER_TEMP/fresh/bin/pip" install --no-index dist/*.whl
          "$RUNNER_TEMP/fresh/bin/tracesql" fixtures/gpu-training -r summary
          "$RUNNER_TEMP/fresh/bin/python" -c 'import tracesql; print(tracesql.connect("fixtures/gpu-training").report("summary"))'

      - name: Keep the wheel under the 100 MB that PyPI takes
        run: test "$(wc -c < "$(echo dist/*.whl)")" -lt 100000000

      - uses: actions/upload-artifact@v4
        with:
          name: tracesql-${{ matrix.target }}
          path: dist
          if-no-files-found: error
