//! One piece of evidence.

#[derive(Debug, Clone, PartialEq)]
pub struct Exhibit {
    /// One line of ours, with the totals.
    pub title: String,
    /// Quoted content.
    pub body: String,
    pub weight: Weight,
    /// Command output keeps its deciding lines when it is cut; anything else keeps its start.
    pub is_output: bool,
    /// How much room it gets, relative to the others.
    pub share: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Weight {
    Counts,
    /// An absence. It can carry a clause such as "nothing else changed", but not a whole verdict.
    Supports,
    /// Shown for context, and never evidence, for this reason.
    None(&'static str),
}

impl Exhibit {
    pub fn new(title: impl Into<String>, body: impl Into<String>) -> Self {
        Self { title: title.into(), body: body.into(), weight: Weight::Counts, is_output: false, share: 1 }
    }

    #[must_use]
    pub fn weighing(self, weight: Weight) -> Self {
        Self { weight, ..self }
    }

    #[must_use]
    pub fn sharing(self, share: usize) -> Self {
        Self { share, ..self }
    }
}
