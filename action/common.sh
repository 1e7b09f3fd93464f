# shellcheck shell=bash
# Starts each script. Its argument, github or gitlab, names the file with what differs between the two.
# They need curl, Git, jq and shasum, and run on the Bash 3.2 of macOS.
set -euo pipefail

fail() {
  echo "error: $*" >&2
  exit 2
}

# is_on NAME VALUE
is_on() {
  [[ $2 == true || $2 == false ]] || fail "$1 must be true or false"
  [[ $2 == true ]]
}

[[ $INPUT_ID =~ ^[A-Za-z0-9_-]+$ ]] || fail "id may have only letters, digits, _ and -"
scripts=$(dirname "${BASH_SOURCE[0]}")
# shellcheck source=action/github.sh
source "$scripts/$1.sh"
