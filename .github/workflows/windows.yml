name: Windows

on:
  push:
  pull_request:
  schedule:
    # The runners' images, and with them Windows' updates, change about weekly.
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read
  actions: read

jobs:
  mingw:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    container: buildpack-deps:bookworm
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: ci/build windows && ci/kit
      - uses: actions/upload-artifact@v6
        with:
          name: kit
          path: build/kit/cordon-kit-windows.zip
          if-no-files-found: error
      - uses: actions/upload-artifact@v6
        with:
          name: build-mingw
          path: build/windows/*.exe
          if-no-files-found: error

  kit:
    needs: mingw
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2022, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: kit
          path: build/kit
      - run: ./ci/windows/run-kit.ps1
        env:
          KIT_ZIP: build/kit/cordon-kit-windows.zip
          RUN_AS: standard
          OUT_FOLDER: build/results
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: kit-results-${{ matrix.os }}
          path: build/results

  publish:
    needs: kit
    if: github.event_name == 'push' && github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          name: kit
      - name: Attach the kit to the tag's release
        run: |
          gh release view "$GITHUB_REF_NAME" >/dev/null ||
            gh release create "$GITHUB_REF_NAME" --verify-tag --notes "See CHANGELOG.md."
          gh release upload "$GITHUB_REF_NAME" cordon-kit-windows.zip --clobber
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

  msvc:
    runs-on: windows-2022
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: ./ci/windows/build.ps1
      - uses: actions/upload-artifact@v6
        with:
          name: build-msvc
          path: build/msvc/*.exe
          if-no-files-found: error

  test:
    needs: [mingw, msvc]
    # One compiler's failure must not hide the other's results.
    if: ${{ !cancelled() }}
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2022, windows-2025]
        build: [mingw, msvc]
        # On these runners the current user is an elevated administrator.
        user: [standard, current]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        id: build
        with:
          name: build-${{ matrix.build }}
          path: build/tested
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Mount a FAT volume
        id: fat
        run: ./ci/windows/mount-fat.ps1
      - name: Unit tests and benchmark
        run: ./ci/windows/test-build.ps1
        env:
          BUILD_FOLDER: build/tested
          RUN_AS: ${{ matrix.user }}
          OUT_FOLDER: build/results
      - name: Conformance suite
        if: ${{ !cancelled() && steps.build.outcome == 'success' }}
        uses: ./
        with:
          name: results-${{ matrix.os }}-${{ matrix.build }}-${{ matrix.user }}
          program: build/tested/cordon.exe
          probe: build/tested/cordon-probe.exe
          fat-folder: ${{ steps.fat.outputs.folder }}
          user: ${{ matrix.user }}
          out: build/results
          # A change to the code may rename or retire cases. A change to Windows may not.
          fail-on-regression: >-
            ${{ github.event_name == 'schedule' || github.event_name == 'workflow_dispatch' }}

  report:
    needs: test
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          pattern: results-*
          path: build/results
      - name: One matrix of all the runs
        run: |
          ci/conform report build/results/*/results.json --out build/report
          cat build/report/report.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        with:
          name: report
          path: build/report
