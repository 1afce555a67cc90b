#!/bin/sh
# shellcheck source-path=SCRIPTDIR/..
set -e
. src/slug.sh

assert_slug() {
  got=$(slug "$1")
  if [ "$got" != "$2" ]; then
    echo "FAIL $1: expected $2, got $got"
    return 1
  fi
  echo "ok   $1"
}

assert_slug 'Release Notes' 'release-notes'
assert_slug 'Hello, World!' 'hello-world'
assert_slug 'two words' 'two-words'
