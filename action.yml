name: Finishline
description: Keep a coding agent working until a condition is verified, or check that it holds. Fails unless it is met.
branding:
  icon: flag
  color: green

inputs:
  command:
    description: "`run` drives an agent; `check` holds one round with no agent."
    default: run
  condition:
    description: What must hold. Give this, `file` or `template`.
  file:
    description: A file that holds the condition.
  template:
    description: A template's name, then one KEY=VALUE a line.
  checks:
    description: Commands that must succeed, one a line.
  agent:
    description: claude, codex, gemini or opencode. An earlier step installs it. By default, the one that is installed.
  judge:
    description: PROVIDER:MODEL. By default, a small model on the agent's login.
  since:
    description: For `check`, the revision to compare with, such as a pull request's base.
  max-turns:
    description: Stop after this many turns.
  max-time:
    description: Stop after this long, such as 45m. Keep it under the job's own time-out.
  max-tokens:
    description: Stop after this many tokens.
  max-cost:
    description: Stop after this many US dollars.
  args:
    description: More arguments for `goal`, one a line and unquoted, such as `--only=src/**`.
  working-directory:
    description: Where the agent and the checks run.
    default: .
  goal:
    description: The path of a `goal` binary to use. By default the action builds its own version with cargo.

outputs:
  outcome:
    description: met, not_met, over_budget, stalled, needs_user, impossible, error, paused, cleared or refused.
    value: ${{ steps.goal.outputs.outcome }}
  exit-code:
    description: The exit code of `goal`.
    value: ${{ steps.goal.outputs.exit-code }}
  reports:
    description: The folder that holds report.md, report.html, report.json and junit.xml, outside the work tree.
    value: ${{ steps.goal.outputs.reports }}
  junit:
    description: The path of junit.xml.
    value: ${{ steps.goal.outputs.junit }}

runs:
  using: composite
  steps:
    - id: goal
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs travel as variables, so that no shell reads them as code.
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_CONDITION: ${{ inputs.condition }}
        INPUT_FILE: ${{ inputs.file }}
        INPUT_TEMPLATE: ${{ inputs.template }}
        INPUT_CHECKS: ${{ inputs.checks }}
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_JUDGE: ${{ inputs.judge }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_MAX_TURNS: ${{ inputs.max-turns }}
        INPUT_MAX_TIME: ${{ inputs.max-time }}
        INPUT_MAX_TOKENS: ${{ inputs.max-tokens }}
        INPUT_MAX_COST: ${{ inputs.max-cost }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_GOAL: ${{ inputs.goal }}
      run: exec bash "$GITHUB_ACTION_PATH/scripts/action"
