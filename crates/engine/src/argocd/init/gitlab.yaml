# Shows what each merge request does to the Argo CD apps. Its arguments are in .ytt-cmp/fleet.yaml.
# For a comment, set the masked variable YTT_CMP_GITLAB_TOKEN to a project access token with the api scope.
include:
  - remote: https://raw.githubusercontent.com/$REPOSITORY/v$VERSION/templates/gitlab-ci.yml
    inputs:
      repository: https://github.com/$REPOSITORY
