name: Linux and the rig

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      # The rig is built from Debian 12's Wine. Docker's default profile refuses the namespaces
      # that Cordon is made of, and the cases on process trees need an init that reaps.
      image: buildpack-deps:bookworm
      options: --privileged --init
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - name: Prepare the container
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          # Ubuntu's AppArmor refuses user namespaces to the ordinary user that some tests become.
          echo 0 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns
      - run: .ci/run
