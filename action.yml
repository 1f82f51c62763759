name: TraceGate conduct
description: Checks a coding agent's transcript against the default branch's policy, and says what could not be verified.
branding:
  icon: check-circle
  color: gray-dark

inputs:
  session-path:
    description: The transcript, in the workspace or, with `artifact`, in that artifact.
    default: ""
  artifact:
    description: The name of an artifact of this run that holds the transcript and its delegates' files.
    default: ""
  last:
    description: Whether to take the runner's newest session, for an agent that ran earlier in this job.
    default: "false"
  policy:
    description: The policy's path on the default branch. Without it and `mandate`, `.anatrace.yaml`.
    default: ""
  mandate:
    description: A folder of an agent framework's files on the default branch, in place of a policy.
    default: ""
  role:
    description: The role that the root agent is bound to.
    default: ""
  fail-on:
    description: The least severity that fails the step. `info` also fails on unverifiable claims, and `off` on none.
    default: error
  comment:
    description: Whether to keep a comment on the pull request.
    default: "true"
  upload-sarif:
    description: Whether to upload the violations to code scanning.
    default: "true"
  github-token:
    description: Reads the policy, and writes the comment and the SARIF.
    default: ${{ github.token }}
  sarif-file:
    description: Where the SARIF is written.
    default: anatrace.sarif
  record-file:
    description: Where the JSON record is written.
    default: anatrace-record.json
  binary:
    description: A `tracegate` program to use. Without it, the action builds its own version and caches it.
    default: ""

outputs:
  exit-code:
    description: 0 if the gate is passed, 1 if it is not, and 2 if nothing could be checked.
    value: ${{ steps.verify.outputs.exit-code }}

runs:
  using: composite
  steps:
    - id: sources
      if: inputs.binary == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action/build" key >>"$GITHUB_OUTPUT"'

    - id: cache
      if: inputs.binary == ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/tracegate-build
        key: tracegate-${{ runner.os }}-${{ runner.arch }}-${{ steps.sources.outputs.key }}

    - if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action/build" into "$RUNNER_TEMP/tracegate-build"'

    # Saved here, because a job whose gate fails saves no cache at its end.
    - if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/tracegate-build
        key: ${{ steps.cache.outputs.cache-primary-key }}

    # If it is missing, the next step says so in the comment, and fails.
    - if: inputs.artifact != ''
      uses: actions/download-artifact@v4
      continue-on-error: true
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/tracegate-artifacts/${{ inputs.artifact }}

    - id: verify
      shell: bash
      env:
        INPUT_SESSION_PATH: ${{ inputs.session-path }}
        INPUT_ARTIFACT: ${{ inputs.artifact }}
        INPUT_LAST: ${{ inputs.last }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_MANDATE: ${{ inputs.mandate }}
        INPUT_ROLE: ${{ inputs.role }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        INPUT_RECORD_FILE: ${{ inputs.record-file }}
        INPUT_BINARY: ${{ inputs.binary }}
      run: '"$GITHUB_ACTION_PATH/deploy/action/verify"'

    # A read-only token cannot upload, and the gate does not depend on it.
    - if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.verify.outputs.sarif == 'written' }}
      uses: github/codeql-action/upload-sarif@v4
      continue-on-error: true
      with:
        sarif_file: ${{ inputs.sarif-file }}
        category: tracegate-conduct
        token: ${{ inputs.github-token }}
