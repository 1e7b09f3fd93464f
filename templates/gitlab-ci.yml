# Shows what a merge request does to every Argo CD app, in the job's artifacts and in one comment.
# For the comment, set the masked variable YTT_CMP_GITLAB_TOKEN to a project access token with the api scope.
# Jobs that need this one get YTT_CMP_CHANGED and YTT_CMP_DELETES, which are action.yml's outputs.
spec:
  inputs:
    repository:
      description: The URL of ytt-cmp's repository, which has the scripts and the releases.
    ref:
      description: Its tag or commit.
      default: v0.2.0
    arguments:
      description: More arguments for `ytt-cmp diff`, one on each line. Most belong in .ytt-cmp/fleet.yaml.
      default: ""
    comment:
      description: Whether to keep a comment on the merge request.
      default: "true"
      options: ["true", "false"]
    id:
      description: Tells several uses apart, each with its own job, comment and cache.
      default: diff
      regex: ^[A-Za-z0-9_-]+$
    stage:
      default: test
    image:
      description: An Alpine image.
      default: alpine:3.22
    release-url:
      description: Where the release's files are. The default is the repository's release of that version.
      default: ""
    sha256:
      description: The checksum of the release's archive for the runner. The default is the one that the release publishes.
      default: ""
    install-tools:
      description: Whether to download Helm 3, Helm 4 and Kustomize. With `false`, those of the image are used.
      default: "true"
      options: ["true", "false"]
---
ytt-cmp-$[[ inputs.id ]]:
  stage: $[[ inputs.stage ]]
  image: $[[ inputs.image ]]
  needs: []
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  # Inputs reach the scripts only as variables, so no shell ever reads them as code.
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: recursive
    INPUT_REPOSITORY: $[[ inputs.repository ]]
    INPUT_REF: $[[ inputs.ref ]]
    INPUT_ARGUMENTS: {value: "$[[ inputs.arguments ]]", expand: false}
    INPUT_COMMENT: $[[ inputs.comment ]]
    INPUT_ID: $[[ inputs.id ]]
    INPUT_RELEASE_URL: $[[ inputs.release-url ]]
    INPUT_SHA256: $[[ inputs.sha256 ]]
    INPUT_INSTALL_TOOLS: $[[ inputs.install-tools ]]
  cache:
    key: ytt-cmp-$[[ inputs.id ]]-$CI_MERGE_REQUEST_IID
    paths: [".ytt-cmp-job/$[[ inputs.id ]]/cache"]
    when: always
  before_script:
    - apk add --no-cache bash curl git jq openssh-client perl-utils
  script:
    - |
      git config --global --add safe.directory '*'
      source=$(mktemp -d)
      git -C "$source" init --quiet
      git -C "$source" fetch --quiet --depth 1 -- "$INPUT_REPOSITORY" "$INPUT_REF"
      git -C "$source" checkout --quiet FETCH_HEAD
      status=0
      "$source/action/install" gitlab && "$source/action/diff" gitlab || status=$?
      "$source/action/comment" gitlab || status=$?
      exit "$status"
  artifacts:
    when: always
    paths: [".ytt-cmp-job/$[[ inputs.id ]]/report.md", ".ytt-cmp-job/$[[ inputs.id ]]/report.json"]
    reports:
      dotenv: .ytt-cmp-job/$[[ inputs.id ]]/outputs.env
