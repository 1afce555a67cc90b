//! What really happened: checks, the work tree, and the agent's activity.

pub mod calls;
mod changes;
mod checks;
mod exhibit;
mod lines;
mod looks;
pub mod prices;
mod project;
mod tree;

pub use calls::Call;
pub use checks::{Checker, checklist_name};
pub use exhibit::{Exhibit, Weight};
pub use lines::for_each_line;
pub use looks::{Look, Viewer};
pub use project::{Folder, protected_at_baseline};
pub use tree::{Change, Delta, Snapshot, TreeError, WorkTree, branch_in, root_of};
