//! Which files the agent may change.

use crate::contract::{ContractError, Globs, Scope, globs};
use crate::engine::ChangeKind;

pub struct Fence<'a> {
    scope: &'a Scope,
    only: Globs,
    pub protect: Globs,
    may_edit: Globs,
}

impl<'a> Fence<'a> {
    pub fn new(scope: &'a Scope) -> Result<Self, ContractError> {
        Ok(Self {
            scope,
            only: globs(&scope.only)?,
            protect: globs(&scope.protect)?,
            may_edit: globs(&scope.may_edit)?,
        })
    }

    /// Why this change is not allowed. `path` is from the goal's folder.
    pub fn violation(&self, path: &str, kind: ChangeKind) -> Option<String> {
        if self.protect.matches(path) {
            Some(format!("{}, but it is protected", kind.word()))
        } else if !self.only.is_empty() && !self.only.matches(path) {
            Some(format!("{}, but only {} may change", kind.word(), self.scope.only.join(", ")))
        } else {
            None
        }
    }

    pub fn may_weaken(&self, path: &str) -> bool {
        self.may_edit.matches(path)
    }
}
