//! The agent's tool calls.

use rusqlite::{OptionalExtension, params};

use super::{Store, StoreError, from_json, to_json};
use crate::engine::{Action, ToolResult};
use crate::evidence::Call;
use crate::text;

/// Older calls never reach the judge.
const LOADED_CALLS: u32 = 2000;

impl Store {
    pub fn begin_call(&self, goal: &str, id: &str, turn: u32, action: &Action) -> Result<(), StoreError> {
        // Every edit is kept: one that failed must not replace one that made earlier results stale.
        let is_edit = matches!(action, Action::Edit(_));
        let action = to_json(action);
        let digest = text::digest(if is_edit { id } else { &action }.as_bytes());
        self.run(|db| {
            db.prepare_cached(
                "INSERT INTO calls (goal, id, turn, action_digest, action) VALUES (?1, ?2, ?3, ?4, ?5)
                 ON CONFLICT DO UPDATE SET action_digest = ?4, action = ?5 WHERE result IS NULL",
            )?
            .execute(params![goal, id, turn, digest, action])
            .map(drop)
        })
    }

    /// Records a call's result in place of its previous run's. Gives the action and that previous result,
    /// or None for a call that is unknown or has ended before.
    pub fn end_call(
        &self,
        goal: &str,
        id: &str,
        turn: u32,
        result: &ToolResult,
    ) -> Result<Option<(Action, Option<ToolResult>)>, StoreError> {
        self.run(|db| {
            let ended = db
                .prepare_cached(
                    "UPDATE calls SET result = ?3, turn = ?4 WHERE goal = ?1 AND id = ?2 AND result IS NULL
                     RETURNING action, action_digest",
                )?
                .query_row(params![goal, id, to_json(result), turn], |row| {
                    Ok((from_json(row, 0)?, row.get::<_, String>(1)?))
                })
                .optional()?;
            let Some((action, digest)) = ended else { return Ok(None) };
            let previous = db
                .prepare_cached(
                    "DELETE FROM calls WHERE goal = ?1 AND action_digest = ?2 AND id != ?3 AND result IS NOT NULL
                     RETURNING result",
                )?
                .query_row(params![goal, digest, id], |row| from_json(row, 0))
                .optional()?;
            Ok(Some((action, previous)))
        })
    }

    pub fn has_call(&self, goal: &str, id: &str) -> Result<bool, StoreError> {
        self.run(|db| db.prepare_cached("SELECT 1 FROM calls WHERE goal = ?1 AND id = ?2")?.exists([goal, id]))
    }

    /// Whether a call has begun and not ended, as a command that outlives its turn.
    pub fn has_open_call(&self, goal: &str) -> Result<bool, StoreError> {
        self.run(|db| db.prepare_cached("SELECT 1 FROM calls WHERE goal = ?1 AND result IS NULL")?.exists([goal]))
    }

    /// The latest calls that have ended, oldest first.
    pub fn calls(&self, goal: &str) -> Result<Vec<Call>, StoreError> {
        let mut calls: Vec<Call> = self.run(|db| {
            db.prepare("SELECT turn, action, result FROM calls WHERE goal = ?1 AND result IS NOT NULL ORDER BY seq DESC LIMIT ?2")?
                .query_map(params![goal, LOADED_CALLS], |row| {
                    Ok(Call { turn: row.get(0)?, action: from_json(row, 1)?, result: from_json(row, 2)? })
                })?
                .collect()
        })?;
        calls.reverse();
        Ok(calls)
    }
}
