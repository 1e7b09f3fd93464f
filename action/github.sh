# shellcheck shell=bash disable=SC2034 # The scripts that source this use its variables.
# What is particular to GitHub Actions.

job=$RUNNER_TEMP/ytt-cmp/$INPUT_ID

event() {
  jq --raw-output "$1 // empty" "$GITHUB_EVENT_PATH"
}

# Adds to `arguments`, and sets `base` if it is empty.
find_base() {
  local head
  head=$(event .pull_request.head.sha)
  if [[ -z $head ]]; then
    base=${base:-$(event '.merge_group.base_sha // .before')}
    return
  fi
  # pull_request_target checks out the base, and a diff of that would show nothing.
  git merge-base --is-ancestor "$head" HEAD ||
    stop "The checkout lacks the pull request's last commit. Check out the pull request, with fetch-depth: 0."
  arguments+=("--branch=$GITHUB_BASE_REF")
  base=${base:-refs/remotes/origin/$GITHUB_BASE_REF...HEAD}
}

# The runner obeys some lines of a log, and a pull request can choose what an error says.
run_untrusted() {
  local word status=0
  word=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo "::stop-commands::$word" >&2
  "$@" || status=$?
  printf '\n::%s::\n' "$word" >&2
  return "$status"
}

# publish CHANGED DELETES
publish() {
  printf '%s\n' "changed=$1" "deletes=$2" "markdown=$job/report.md" "json=$job/report.json" >>"$GITHUB_OUTPUT"
  cat "$job/report.md" >>"$GITHUB_STEP_SUMMARY"
}

# Sets where the comments are and how they are written. Leaves `comments` empty if there is no pull request.
find_thread() {
  local number issues=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues
  number=$(event .pull_request.number)
  comments=${number:+$issues/$number/comments}
  api=$GITHUB_API_URL one_comment=$issues/comments update_method=PATCH
  token=$INPUT_TOKEN permission="the permission pull-requests: write"
  commit=$(event .pull_request.head.sha)
  # Dependabot's token is read-only too.
  is_stranger=$(event '.pull_request | .head.repo.id != .base.repo.id or .user.login == "dependabot[bot]"')
}
