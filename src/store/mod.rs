//! One SQLite database in the user's state folder, and the files beside it.

mod calls;
mod config;
mod folders;
mod record;

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use config::Config;
pub use folders::{Claim, Folders, session_key};
use jiff::Timestamp;
pub use record::*;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Row, Transaction, TransactionBehavior, params};
use rusqlite_migration::{M, Migrations};

const MIGRATIONS: &[M] = &[M::up(include_str!("schema.sql"))];
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// Each hook reads the whole log when it opens the database, so the log is kept short.
const LONGEST_LOG: u64 = 1024 * 1024;
/// How long the snapshot and tool calls of a goal are kept after it is met or cleared.
const KEPT_AFTER_END: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("there is no home folder to keep goals in; set HOME")]
    NoHome,
    #[error("cannot use {}: {cause}; check its permissions and the free disk space", path.display())]
    File { path: PathBuf, cause: std::io::Error },
    #[error("cannot use the goal store {}: {cause}; {}", path.display(), remedy(cause))]
    Database { path: PathBuf, cause: rusqlite::Error },
    #[error("the goal store {} was written by a newer Finishline; upgrade this one", .0.display())]
    TooNew(PathBuf),
    #[error("{} is not valid: {cause}", path.display())]
    Config { path: PathBuf, cause: Box<toml::de::Error> },
    #[error("there is no goal `{}`; `goal list` shows them all", crate::text::one_line(.0, 40))]
    NoSuchGoal(String),
}

impl StoreError {
    fn file(path: &Path, cause: std::io::Error) -> Self {
        Self::File { path: path.to_owned(), cause }
    }
}

fn remedy(cause: &rusqlite::Error) -> &'static str {
    match cause.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
            "another program holds it, so close that and try again"
        }
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => {
            "it is damaged, so move it away to start afresh"
        }
        Some(_) => "the disk may be full or read-only, so free some space and try again",
    }
}

pub struct Store {
    pub folders: Folders,
    db: Connection,
}

impl Store {
    /// None where no goal was ever set, so that looking leaves no trace.
    pub fn open_existing(folders: &Folders) -> Result<Option<Self>, StoreError> {
        folders.database().exists().then(|| Self::open(folders)).transpose()
    }

    pub fn open(folders: &Folders) -> Result<Self, StoreError> {
        let path = folders.database();
        let failed = |cause| StoreError::Database { path: path.clone(), cause };
        let prepare = || {
            let db = Connection::open(&path)?;
            db.busy_timeout(BUSY_TIMEOUT)?;
            // A checkpoint waits for the disk, which would cost a hook ten times its other work.
            db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0; PRAGMA foreign_keys = ON")?;
            let format: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
            Ok((db, format as usize))
        };
        if path.exists() {
            match prepare().map_err(failed)? {
                (db, format) if format == MIGRATIONS.len() => return Ok(Self { folders: folders.clone(), db }),
                (_, format) if format > MIGRATIONS.len() => return Err(StoreError::TooNew(path)),
                _ => {}
            }
        }
        // One process at a time: a concurrent first switch to WAL fails despite the busy time-out.
        folders::create_private(&folders.state)?;
        let alone = || {
            let turn = File::open(&folders.state)?;
            turn.lock()?;
            // Closing any handle drops this process's SQLite locks, so an existing file is not opened here.
            if !path.exists() {
                File::options().write(true).create_new(true).mode(0o600).open(&path)?;
            }
            Ok(turn)
        };
        let _turn = alone().map_err(|cause| StoreError::file(&path, cause))?;
        let (mut db, _) = prepare().map_err(failed)?;
        db.pragma_update(None, "journal_mode", "WAL").map_err(failed)?;
        Migrations::from_slice(MIGRATIONS).to_latest(&mut db).map_err(|error| match error {
            rusqlite_migration::Error::RusqliteError { err, .. } => failed(err),
            _ => StoreError::TooNew(path.clone()),
        })?;
        Ok(Self { folders: folders.clone(), db })
    }

    fn run<T>(&self, act: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        act(&self.db).map_err(|cause| StoreError::Database { path: self.folders.database(), cause })
    }

    pub fn insert(&self, record: &Record) -> Result<(), StoreError> {
        self.mark_session(record)?;
        self.save(record)
    }

    /// Makes the hooks of a live goal's session look for it.
    pub fn mark_session(&self, record: &Record) -> Result<(), StoreError> {
        let Some(marker) = self.marker(record) else { return Ok(()) };
        folders::create_private(marker.parent().unwrap_or(&marker))?;
        File::create(&marker).map(drop).map_err(|cause| StoreError::file(&marker, cause))
    }

    fn save(&self, record: &Record) -> Result<(), StoreError> {
        let (goal, root) = (&record.goal, record.setup.root.to_string_lossy());
        let (epoch, updated) = (goal.epoch.cast_signed(), Timestamp::now().as_second());
        self.run(|db| {
            db.prepare_cached(
                "INSERT INTO goals (id, root, session, running, final, epoch, updated, record)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
                 ON CONFLICT DO UPDATE SET session = ?3, running = ?4, final = ?5, epoch = ?6, updated = ?7, record = ?8",
            )?
            .execute(params![record.id, root, live_key(record), goal.is_running(), goal.is_final(), epoch, updated, to_json(record)])
            .map(drop)
        })
    }

    /// Reads, changes and writes a goal in one step. What `change` stores through `self` is part of that step.
    pub fn update<T, E: From<StoreError>>(
        &self,
        id: &str,
        change: impl FnOnce(&mut Record) -> Result<T, E>,
    ) -> Result<(Record, T), E> {
        let failed = |cause| StoreError::Database { path: self.folders.database(), cause };
        let transaction = Transaction::new_unchecked(&self.db, TransactionBehavior::Immediate).map_err(failed)?;
        let before = self.get(id)?;
        let mut record = before.clone();
        let outcome = change(&mut record)?;
        if record != before {
            self.save(&record)?;
        }
        transaction.commit().map_err(failed)?;
        let has_left_its_session = !before.goal.is_final() && (record.goal.is_final() || !record.setup.is_live);
        if let Some(marker) = self.marker(&before).filter(|_| has_left_its_session) {
            let _ = std::fs::remove_file(marker);
        }
        self.shorten_log();
        Ok((record, outcome))
    }

    fn shorten_log(&self) {
        let log = self.folders.database().with_extension("db-wal");
        if log.metadata().is_ok_and(|log| log.len() > LONGEST_LOG) {
            // Waiting for a reader would hold up every writer; the next write tries again.
            let _ = self.db.busy_timeout(Duration::ZERO);
            let _ = self.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
            let _ = self.db.busy_timeout(BUSY_TIMEOUT);
        }
    }

    fn marker(&self, record: &Record) -> Option<PathBuf> {
        live_key(record).map(|key| self.folders.marker(&key))
    }

    fn find(&self, filter: &str, value: &str) -> Result<Vec<Record>, StoreError> {
        self.run(|db| {
            db.prepare_cached(&format!("SELECT record FROM goals WHERE {filter}"))?
                .query_map([value], |row| from_json(row, 0))?
                .collect()
        })
    }

    pub fn get(&self, id: &str) -> Result<Record, StoreError> {
        self.find("id = ?1", id)?.pop().ok_or_else(|| StoreError::NoSuchGoal(id.to_owned()))
    }

    /// Cheap enough to ask many times a second.
    pub fn epoch(&self, id: &str) -> Result<Option<u64>, StoreError> {
        let read = |row: &Row| row.get(0).map(i64::cast_unsigned);
        self.run(|db| db.prepare_cached("SELECT epoch FROM goals WHERE id = ?1")?.query_row([id], read).optional())
    }

    pub fn latest_of_session(&self, session_key: &str) -> Result<Option<Record>, StoreError> {
        Ok(self.find("session = ?1 ORDER BY seq DESC LIMIT 1", session_key)?.pop())
    }

    pub fn latest_in(&self, root: &Path, with_checks: bool) -> Result<Option<Record>, StoreError> {
        let has_worker = if with_checks { "" } else { "AND record ->> '$.setup.worker' != 'nobody'" };
        Ok(self.find(&format!("root = ?1 {has_worker} ORDER BY seq DESC LIMIT 1"), &root.to_string_lossy())?.pop())
    }

    pub fn running_in(&self, root: &Path) -> Result<Vec<Record>, StoreError> {
        self.find("root = ?1 AND running = 1 ORDER BY seq DESC", &root.to_string_lossy())
    }

    /// Every goal's id, newest first.
    pub fn ids(&self) -> Result<Vec<String>, StoreError> {
        self.run(|db| db.prepare("SELECT id FROM goals ORDER BY seq DESC")?.query_map([], |row| row.get(0))?.collect())
    }

    pub fn add_round(&self, goal: &str, round: &RecordedRound) -> Result<(), StoreError> {
        self.run(|db| {
            db.prepare_cached("INSERT INTO rounds (goal, round) VALUES (?1, ?2)")?
                .execute([goal, &to_json(round)])
                .map(drop)
        })
    }

    /// Oldest first.
    pub fn rounds(&self, goal: &str) -> Result<Vec<RecordedRound>, StoreError> {
        self.run(|db| {
            db.prepare("SELECT round FROM rounds WHERE goal = ?1 ORDER BY seq")?
                .query_map([goal], |row| from_json(row, 0))?
                .collect()
        })
    }

    /// Deletes a goal and all that belongs to it.
    pub fn forget(&self, record: &Record) -> Result<(), StoreError> {
        self.run(|db| db.execute_batch("PRAGMA secure_delete = ON"))?;
        self.run(|db| db.execute("DELETE FROM goals WHERE id = ?1", [&record.id]))?;
        if let Some(marker) = self.marker(record).filter(|_| !record.goal.is_final()) {
            let _ = std::fs::remove_file(marker);
        }
        let _ = std::fs::remove_dir_all(self.folders.goal(&record.id));
        Ok(())
    }

    /// Empties the log, which still holds what was deleted.
    pub fn checkpoint(&self) -> Result<(), StoreError> {
        self.run(|db| db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)"))
    }

    /// Deletes the snapshots and tool calls of goals that ended for good a while before `now`. Their history stays.
    pub fn prune(&self, now: Timestamp) -> Result<(), StoreError> {
        let before = now.as_second() - KEPT_AFTER_END.as_secs().cast_signed();
        for folder in self.folders.goals().read_dir().into_iter().flatten().flatten() {
            let id = folder.file_name().to_string_lossy().into_owned();
            let is_old = "SELECT 1 FROM goals WHERE id = ?1 AND final = 1 AND updated < ?2";
            if self.run(|db| db.prepare_cached(is_old)?.exists(params![id, before]))? {
                self.run(|db| db.execute("DELETE FROM calls WHERE goal = ?1", [&id]))?;
                let _ = std::fs::remove_dir_all(folder.path());
            }
        }
        Ok(())
    }
}

fn live_key(record: &Record) -> Option<String> {
    match (&record.setup.worker, &record.session.id) {
        (Worker::Named(agent), Some(session)) if record.setup.is_live => Some(session_key(agent, session)),
        _ => None,
    }
}

/// Fails only for a path that is not UTF-8, which is refused when a goal is set.
fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("stored types serialize")
}

fn from_json<T: serde::de::DeserializeOwned>(row: &Row, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?)
        .map_err(|cause| rusqlite::Error::FromSqlConversionFailure(column, rusqlite::types::Type::Text, cause.into()))
}
