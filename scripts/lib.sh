# shellcheck shell=bash
# What the scripts that test and measure Finishline share. Source it from the repository's root.

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# need PROGRAM[:DEBIAN_PACKAGE]...: installs the programs that are missing.
need() {
  local entry packages=() as_root=()
  for entry; do
    PATH=$PATH:/usr/sbin:/sbin command -v "${entry%%:*}" >/dev/null || packages+=("${entry##*:}")
  done
  [ ${#packages[@]} -gt 0 ] || return 0
  command -v apt-get >/dev/null || fail "install these with your package manager, then run this again: ${packages[*]}"
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  echo "Installing ${packages[*]}" >&2
  { "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${packages[@]}"; } >&2 ||
    fail "could not install ${packages[*]}; install them as root, then run this again"
}

# What any run of the real agents needs, with the agents at their pinned versions.
need_agents() {
  [ "$(uname)" = Linux ] || fail "the real agents are run in a network namespace, which needs Linux"
  command -v cargo >/dev/null || fail "Rust is not installed; get it from https://rustup.rs"
  need cc:build-essential git make jq ps:procps ip:iproute2 unshare:util-linux node:nodejs npm
  [ "$(node -p 'parseInt(process.versions.node)')" -ge 26 ] || fail "the tests need Node.js 26 or later; upgrade it"
  if ! has_pinned_packages testkit/agents; then
    npm ci --prefix testkit/agents --ignore-scripts >&2
    # Only these two need their install scripts, which put the native program in place.
    npm rebuild --prefix testkit/agents --ignore-scripts=false @anthropic-ai/claude-code opencode-ai >&2
  fi
  cargo fetch --locked --quiet
}

# has_pinned_packages FOLDER: whether each dependency in its package.json is installed at that version.
has_pinned_packages() {
  local name version
  while read -r name version; do
    [ "$(jq -r .version "$1/node_modules/$name/package.json" 2>/dev/null)" = "$version" ] || return 1
  done < <(jq -r '.dependencies | to_entries[] | "\(.key) \(.value)"' "$1/package.json")
}

# loopback_only COMMAND...: runs it in a network of its own, so that no agent can reach a provider.
loopback_only() {
  local leave=(unshare --net)
  "${leave[@]}" true 2>/dev/null || leave+=(--user --map-root-user)
  if "${leave[@]}" true 2>/dev/null; then
    # shellcheck disable=SC2016 # expanded by the inner shell
    "${leave[@]}" sh -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"' sh "$@"
  elif [ "$(grep -c : /proc/self/net/dev)" = 1 ]; then
    "$@"
  else
    fail "cannot make a network namespace. Run this as root (in a container, with CAP_SYS_ADMIN), or allow user" \
      "namespaces (on Ubuntu: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0)"
  fi
}
