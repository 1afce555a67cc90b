-- Format 1. A change to these tables is a new file, added to MIGRATIONS.
CREATE TABLE goals (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    root TEXT NOT NULL,
    -- The live session's key; null for a headless goal.
    session TEXT,
    running INTEGER NOT NULL,
    final INTEGER NOT NULL,
    epoch INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    record TEXT NOT NULL
) STRICT;
CREATE INDEX goals_by_root ON goals (root);
CREATE INDEX running_goals ON goals (root) WHERE running = 1;
CREATE INDEX goals_by_session ON goals (session) WHERE session IS NOT NULL;

CREATE TABLE rounds (
    seq INTEGER PRIMARY KEY,
    goal TEXT NOT NULL REFERENCES goals (id) ON DELETE CASCADE,
    round TEXT NOT NULL
) STRICT;
CREATE INDEX rounds_by_goal ON rounds (goal);

-- The latest run of each tool call.
CREATE TABLE calls (
    seq INTEGER PRIMARY KEY,
    goal TEXT NOT NULL REFERENCES goals (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    turn INTEGER NOT NULL,
    action_digest TEXT NOT NULL,
    action TEXT NOT NULL,
    result TEXT,
    UNIQUE (goal, id)
) STRICT;
CREATE INDEX calls_by_action ON calls (goal, action_digest);
