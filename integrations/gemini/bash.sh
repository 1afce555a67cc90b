#!/bin/sh
# Stands first on the PATH of a Gemini CLI that Finishline drives, because over ACP it runs no tool hooks.
# Finishline fills in: folder (this one), bash (the real one) and the function gate.
# shellcheck disable=SC2154
# SETUP
PATH=${PATH%%"$folder":*}${PATH#*"$folder":}

# Gemini CLI sets this variable for its shell tool, and not for hooks.
if [ "${GEMINI_CLI-}" = 1 ] && [ "${1-}" = -c ]; then
	refusal=$(echo '{"hook_event_name":"BeforeShell"}' | FINISHLINE_SCRIPT=$2 gate) ||
		refusal="Finishline could not check this command against the goal's doors, so it was not run."
	if [ -n "$refusal" ]; then
		printf '%s\n' "$refusal" >&2
		exit 126
	fi
fi
exec "$bash" "$@"
