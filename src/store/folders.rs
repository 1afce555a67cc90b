//! Where state lies, and the small files beside the database.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use etcetera::BaseStrategy;

use super::StoreError;

#[derive(Debug, Clone)]
pub struct Folders {
    pub home: PathBuf,
    pub state: PathBuf,
    pub config: PathBuf,
    pub data: PathBuf,
}

/// Proof that this process alone runs a goal. The system lets go of it however the process ends.
#[derive(Debug)]
pub struct Claim {
    _lock: File,
}

impl Folders {
    pub fn of_user() -> Result<Self, StoreError> {
        let base = etcetera::base_strategy::Xdg::new().map_err(|_| StoreError::NoHome)?;
        let ours = |folder: PathBuf| folder.join("finishline");
        Ok(Self {
            home: base.home_dir().to_owned(),
            state: ours(base.state_dir().ok_or(StoreError::NoHome)?),
            config: ours(base.config_dir()),
            data: ours(base.data_dir()),
        })
    }

    pub(super) fn database(&self) -> PathBuf {
        self.state.join("goals.db")
    }

    pub(super) fn goals(&self) -> PathBuf {
        self.state.join("goals")
    }

    /// Holds a goal's snapshot, lock and scratch files.
    pub fn goal(&self, id: &str) -> PathBuf {
        self.goals().join(id)
    }

    /// Exists while a live session has a goal, so that other sessions' hooks need not open the database.
    pub(super) fn marker(&self, session_key: &str) -> PathBuf {
        self.state.join("sessions").join(session_key)
    }

    pub fn may_have_goal(&self, session_key: &str) -> bool {
        self.marker(session_key).exists()
    }

    /// None if another process runs the goal.
    pub fn claim(&self, id: &str) -> Result<Option<Claim>, StoreError> {
        // `if_unclaimed` holds the lock for a moment, which must not turn a real claim away.
        const TRIES: u32 = 20;
        let lock = self.lock(id)?;
        for _ in 0..TRIES {
            match lock.try_lock() {
                Ok(()) => return Ok(Some(Claim { _lock: lock })),
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
                Err(TryLockError::Error(cause)) => return Err(StoreError::file(&self.goal(id), cause)),
            }
        }
        Ok(None)
    }

    /// Runs `act` if nobody runs the goal, and lets nobody start meanwhile.
    pub fn if_unclaimed<T>(&self, id: &str, act: impl FnOnce() -> T) -> Result<Option<T>, StoreError> {
        let lock = self.lock(id)?;
        Ok(lock.try_lock_shared().is_ok().then(act))
    }

    fn lock(&self, id: &str) -> Result<File, StoreError> {
        let folder = self.goal(id);
        create_private(&folder)?;
        File::options()
            .append(true)
            .create(true)
            .open(folder.join("lock"))
            .map_err(|cause| StoreError::file(&folder, cause))
    }
}

/// Names a live session in the database and on disk.
pub fn session_key(agent: &str, session: &str) -> String {
    format!("{agent}-{}", crate::text::digest(session.as_bytes()))
}

pub(super) fn create_private(folder: &Path) -> Result<(), StoreError> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(|cause| StoreError::file(folder, cause))
}
