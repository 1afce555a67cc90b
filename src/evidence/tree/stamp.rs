//! Tells one state of a file from another.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::text;

/// A larger file is known by its size and time alone, and its content is neither read nor kept.
pub const LARGEST_READ: u64 = 1024 * 1024;
/// File times come from a coarse clock, so a stamp this young may hide a second write.
const SETTLES_IN_SECONDS: i64 = 2;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub digest: String,
    /// When its content or mode last changed. Unlike the modification time, no program can set it.
    pub touched: Timestamp,
    is_settled: bool,
}

impl Stamp {
    /// None where there is no such file. `known` saves reading a file that has not been touched since.
    pub fn of(path: &Path, known: Option<&Self>) -> Option<Self> {
        let file = path.symlink_metadata().ok().filter(|file| !file.is_dir())?;
        let touched = touched(&file);
        if let Some(known) = known.filter(|known| known.is_settled && known.touched == touched) {
            return Some(known.clone());
        }
        let content = match file.is_symlink() {
            true => path.read_link().ok().map(|target| target.as_os_str().as_bytes().to_vec()),
            false => (file.is_file() && file.len() <= LARGEST_READ).then(|| std::fs::read(path).ok()).flatten(),
        };
        let digest = match content {
            Some(content) => format!("{}{:o}", text::digest(&content), file.mode() & 0o100),
            None => format!("{}@{}.{}", file.len(), file.mtime(), file.mtime_nsec()),
        };
        Some(Self {
            digest,
            touched,
            is_settled: Timestamp::now().as_second() - touched.as_second() > SETTLES_IN_SECONDS,
        })
    }
}

pub fn touched(file: &std::fs::Metadata) -> Timestamp {
    Timestamp::new(file.ctime(), file.ctime_nsec() as i32).unwrap_or(Timestamp::MAX)
}
