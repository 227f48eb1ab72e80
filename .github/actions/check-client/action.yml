name: Check a network client for hanging reads
description: >-
  Puts rouse-repro on PATH and runs a program against peers that half-close, reset and stall.
  The step fails if the program hangs, loses bytes or takes a cut-off stream for a whole one.

inputs:
  mode:
    description: >-
      The command of rouse-repro to run: client, server, sweep, matrix, serve, inspect or list.
      With `setup`, the action only puts the tool on PATH.
    default: client
  command:
    description: >-
      The program and its arguments, one a line, in which the words in braces are replaced.
      No shell reads them, so they need no quotes. For serve it is the script, and for inspect the
      process's id.
    default: ''
  options:
    description: Further options for rouse-repro, such as --strict, one argument a line.
    default: ''
  report:
    description: Where client, server, sweep and matrix write their JUnit report.
    default: rouse-repro.xml

outputs:
  port:
    description: The port of `serve`, which goes on running for the later steps of the job.
    value: ${{ steps.run.outputs.port }}

runs:
  using: composite
  steps:
    - name: Name this version of rouse-repro
      id: version
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/run.sh" key
    - name: Fetch rouse-repro from the cache
      id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/rouse
        key: ${{ steps.version.outputs.key }}
    - name: Build rouse-repro if need be, and put it on PATH
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/run.sh" build
    # Now, since a cache that is saved at the end of the job is lost whenever a case fails.
    - name: Save rouse-repro to the cache
      if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/rouse
        key: ${{ steps.version.outputs.key }}
    - name: Run rouse-repro
      id: run
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/run.sh" run
      env:
        ROUSE_MODE: ${{ inputs.mode }}
        ROUSE_COMMAND: ${{ inputs.command }}
        ROUSE_OPTIONS: ${{ inputs.options }}
        ROUSE_REPORT: ${{ inputs.report }}
