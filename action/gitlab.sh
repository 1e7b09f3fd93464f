# shellcheck shell=bash disable=SC2034 # The scripts that source this use its variables.
# What is particular to GitLab CI. github.sh describes the functions.

# GitLab keeps caches and artifacts only from inside the checkout.
job=$CI_PROJECT_DIR/.ytt-cmp-job/$INPUT_ID
# Files that a merge request puts there would pass for kept renders, or for this job's programs.
[[ -z $(git -C "$CI_PROJECT_DIR" ls-files -- .ytt-cmp-job) ]] || fail "the repository must not have .ytt-cmp-job"

find_base() {
  arguments+=("--branch=$CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
  # A fork's pipeline has the fork as its remote, while the apps name the project. --repo would replace the fleet file's.
  git config --local remote.ytt-cmp-target.url "$CI_MERGE_REQUEST_PROJECT_URL"
  # Only a pipeline for merged results has the first.
  base=${base:-${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}}
}

run_untrusted() {
  env -u YTT_CMP_GITLAB_TOKEN "$@"
}

publish() {
  printf '%s\n' "YTT_CMP_CHANGED=$1" "YTT_CMP_DELETES=$2" >"$job/outputs.env"
  cat "$job/report.md"
}

find_thread() {
  comments=$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes
  api=$CI_API_V4_URL one_comment=$comments update_method=PUT
  token=${YTT_CMP_GITLAB_TOKEN:-} permission="the api scope"
  commit=${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}
  is_stranger=
  [[ $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == "$CI_MERGE_REQUEST_PROJECT_ID" ]] || is_stranger=true
}
