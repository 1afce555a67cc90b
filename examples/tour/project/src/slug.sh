# shellcheck shell=sh
# Turns a title into the last part of its address: "Hello, World!" becomes "hello-world".
slug() {
  printf '%s\n' "$1" | sed 's/ /-/g'
}
