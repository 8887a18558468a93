name: Sandbox conformance
description: >-
  Tests which of a sandbox's guarantees hold on a Windows runner, and what changed since the last
  good run.
branding:
  icon: shield
  color: green

inputs:
  target:
    description: cordon (the default), cordon-compatible, codex or none.
  command:
    description: Instead of a target, any sandbox's command, with {workspace}, {temp} and {command}.
  target-file:
    description: Instead of a target, a file that maps the whole policy to a sandbox's flags.
  cases:
    description: A folder of your own cases, to add to the suite's.
  expectations:
    description: A file of known gaps, in place of the target's own.
  select:
    description: Run only the cases that match this -k expression.
  user:
    description: standard, for a new account that is no administrator; or current.
    default: standard
  program:
    description: The target's program. By default Cordon is built, and others are found on PATH.
  probe:
    description: A cordon-probe.exe. By default it is built from this action's source.
  fat-folder:
    description: A folder on a volume that keeps no ACLs. Without one, its cases are not run.
  baseline:
    description: What to compare with. last-good, none, or the path of a results.json.
    default: last-good
  fail-on-regression:
    description: Whether a regression from the baseline fails the step, or is only shown.
    default: "true"
  name:
    description: The artifact's name. Give each job of a matrix its own.
    default: conformance
  out:
    description: The folder for results.json, junit.xml, report.html and report.md.
    default: conformance-results
  token:
    description: Used only to fetch the last good results. Needs the permission to read actions.
    default: ${{ github.token }}

outputs:
  results:
    description: The path of results.json.
    value: ${{ inputs.out }}/results.json

runs:
  using: composite
  steps:
    - name: Fetch the last good results
      if: inputs.baseline == 'last-good'
      shell: pwsh
      run: '& "$env:GITHUB_ACTION_PATH/ci/windows/fetch-baseline.ps1"'
      env:
        GH_TOKEN: ${{ inputs.token }}
        BASELINE_ARTIFACT: good-${{ inputs.name }}
        BASELINE_FOLDER: ${{ runner.temp }}/good-${{ inputs.name }}
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11"
        update-environment: false
    - name: Run the suite
      shell: pwsh
      run: '& "$env:GITHUB_ACTION_PATH/ci/windows/conform.ps1"'
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        CONFORM_TARGET: ${{ inputs.target }}
        CONFORM_COMMAND: ${{ inputs.command }}
        CONFORM_TARGET_FILE: ${{ inputs.target-file }}
        CONFORM_CASES: ${{ inputs.cases }}
        CONFORM_EXPECTATIONS: ${{ inputs.expectations }}
        CONFORM_SELECT: ${{ inputs.select }}
        CONFORM_USER: ${{ inputs.user }}
        CONFORM_PROGRAM: ${{ inputs.program }}
        CONFORM_FAT_FOLDER: ${{ inputs.fat-folder }}
        CONFORM_PROBE: ${{ inputs.probe }}
        CONFORM_BASELINE: ${{ inputs.baseline }}
        CONFORM_FAIL_ON_REGRESSION: ${{ inputs.fail-on-regression }}
        CONFORM_OUT: ${{ inputs.out }}
        BASELINE_FOLDER: ${{ runner.temp }}/good-${{ inputs.name }}
    - name: Keep the results as the next baseline
      if: inputs.baseline == 'last-good'
      uses: actions/upload-artifact@v6
      with:
        name: good-${{ inputs.name }}
        path: ${{ inputs.out }}/results.json
        overwrite: true
    - name: Upload the results
      if: ${{ !cancelled() }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.name }}
        path: ${{ inputs.out }}
        overwrite: true
