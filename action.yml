name: ytt-cmp diff
description: >-
  Shows what a pull request does to every Argo CD app, in the job's summary and in one comment.
  Check out the repository first, with fetch-depth 0. The step fails only if an app or the command fails.
branding: {icon: git-pull-request, color: orange}

inputs:
  arguments:
    description: More arguments for `ytt-cmp diff`, one on each line. No shell reads them. Most belong in .ytt-cmp/fleet.yaml.
  base:
    description: The revision to compare with. The default is where a pull request, a merge group or a push starts.
  comment:
    description: Whether to keep a comment on the pull request. That needs the permission `pull-requests write`.
    default: "true"
  token:
    description: The token that writes the comment. No other step gets it.
    default: ${{ github.token }}
  id:
    description: Tells several uses apart, each with its own comment and cache. Letters, digits, `_` and `-`.
    default: diff
  cache:
    description: >-
      Whether to keep charts, repositories and renders between runs. A run on the default branch fills the cache for
      all pull requests, forks too, so turn this off if such a run fetches private charts.
    default: "true"
  release-url:
    description: Where the release's files are. The default is the release of this action's own repository and version.
  sha256:
    description: The checksum of the release's archive for this runner. The default is the one that the release publishes.
  binary:
    description: The path of a ytt-cmp to run, so that none is downloaded.
  install-tools:
    description: Whether to download Helm 3, Helm 4 and Kustomize. With `false`, those on the PATH are used.
    default: "true"

outputs:
  changed:
    description: "`false` if every app that the change touches was compared and none changes, or else `true`."
    value: ${{ steps.diff.outputs.changed }}
  deletes:
    description: "`true` if Argo CD would delete an object, `false` if it would not, and `unknown` if that cannot be told."
    value: ${{ steps.diff.outputs.deletes }}
  markdown:
    description: The path of the report in Markdown.
    value: ${{ steps.diff.outputs.markdown }}
  json:
    description: The path of the report in JSON.
    value: ${{ steps.diff.outputs.json }}

# Inputs and the event reach the scripts only as variables and files, so no shell ever reads them as code.
runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      env:
        INPUT_ID: ${{ inputs.id }}
        INPUT_REPOSITORY: https://github.com/${{ github.action_repository }}
        INPUT_RELEASE_URL: ${{ inputs.release-url }}
        INPUT_SHA256: ${{ inputs.sha256 }}
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_INSTALL_TOOLS: ${{ inputs.install-tools }}
      run: '"$GITHUB_ACTION_PATH/action/install" github'

    - name: Restore the cache
      if: inputs.cache == 'true'
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/ytt-cmp/${{ inputs.id }}/cache
        key: ytt-cmp.${{ inputs.id }}.${{ runner.os }}.${{ runner.arch }}.${{ github.sha }}
        restore-keys: ytt-cmp.${{ inputs.id }}.${{ runner.os }}.${{ runner.arch }}.

    - name: Compare
      id: diff
      shell: bash
      env:
        INPUT_ID: ${{ inputs.id }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
      run: '"$GITHUB_ACTION_PATH/action/diff" github'

    - name: Comment
      if: ${{ !cancelled() }}
      shell: bash
      env:
        INPUT_ID: ${{ inputs.id }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TOKEN: ${{ inputs.token }}
      run: '"$GITHUB_ACTION_PATH/action/comment" github'

    # A pull request's cache is its own. Other events that check one out would write to the base's.
    - name: Save the cache
      if: >-
        !cancelled() && inputs.cache == 'true' && steps.diff.outputs.changed
        && contains(fromJSON('["pull_request", "push"]'), github.event_name)
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/ytt-cmp/${{ inputs.id }}/cache
        key: ytt-cmp.${{ inputs.id }}.${{ runner.os }}.${{ runner.arch }}.${{ github.sha }}
