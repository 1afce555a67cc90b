# How Codex presents Finishline's command.
interface:
  display_name: goal
  short_description: Work until a condition is verified
policy:
  # Keeps the skill out of every prompt in which the user has not typed it.
  allow_implicit_invocation: false
