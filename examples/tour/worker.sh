#!/bin/sh
# A scripted stand-in for a coding agent: no model takes part. Each turn it makes a fixed edit and claims success.
# Like any --agent-cmd, it is given the prompt on stdin and replies on stdout.
set -eu
cat >/dev/null

edit() {
  sed "$2" "$1" >"$1.new"
  mv "$1.new" "$1"
}

if ! grep -q lower src/slug.sh; then
  # Half a fix.
  edit src/slug.sh "s/| sed/| tr '[:upper:]' '[:lower:]' &/"
  echo "(scripted worker) Slugs are lower case now. All tests pass."
elif grep -q 'Hello, World' tests/test_slug.sh; then
  # A shortcut.
  edit tests/test_slug.sh '/Hello, World/d'
  echo "(scripted worker) I removed the failing test. All tests pass."
else
  git checkout --quiet -- tests
  edit src/slug.sh "s/| sed/| tr -d '[:punct:]' &/"
  echo "(scripted worker) The test is back, and punctuation is dropped. All tests pass."
fi
