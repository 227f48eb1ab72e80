name: Check a network client for hanging reads
description: >-
  Builds rouse-repro and runs a program against peers that half-close, reset, stall and flood.
  The step fails if the program hangs, loses bytes or takes a cut-off stream for a whole one.

inputs:
  command:
    description: >-
      The program and its arguments, one a line. {host}, {port} and {timeout_ms} are replaced.
      No shell reads them, so they need no quotes.
    required: true
  options:
    description: Further options for `rouse-repro client`, one argument a line.
    default: ''
  report:
    description: Where to write the JUnit report.
    default: rouse-repro.xml

runs:
  using: composite
  steps:
    - name: Build rouse-repro
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/run.sh" build
    - name: Run the cases
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/run.sh" run
      env:
        ROUSE_COMMAND: ${{ inputs.command }}
        ROUSE_OPTIONS: ${{ inputs.options }}
        ROUSE_REPORT: ${{ inputs.report }}
