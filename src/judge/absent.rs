//! No judge can make a file exist. Pure.

use crate::engine::{Judgment, Verdict};

/// Other dotted words, such as `example.com` and `user.email`, may be no files.
const FILE_TYPES: &str = "md txt rst json yaml yml toml ini cfg csv xml html css js jsx mjs \
    ts tsx py rs go java c h sh sql pdf png svg";
const MAKES: [&str; 4] = ["create", "write", "there is", "produce"];
const HOLDS: [&str; 10] = [
    "exists",
    "is present",
    "is created",
    "is written",
    "contains",
    "describes",
    "explains",
    "documents",
    "lists",
    "has",
];
const DOUBTS: [&str; 13] =
    ["no", "not", "never", "without", "or", "if", "unless", "when", "each", "every", "removed", "deleted", "gone"];

/// Overrules the judge on each clause that plainly needs one of the `missing` files.
pub fn refute(judgment: &mut Judgment, missing: &[String]) {
    for clause in &mut judgment.clauses {
        if let Some(file) = missing.iter().find(|file| needs(&clause.text, file)) {
            (clause.met, clause.lacks_evidence) = (false, false);
            if judgment.verdict == Verdict::Met {
                judgment.verdict = Verdict::NotMet;
            }
            judgment.reason = format!("{file} does not exist. {}", judgment.reason);
        }
    }
}

/// Errs towards false, which leaves the clause to the judge.
fn needs(clause: &str, file: &str) -> bool {
    let is_a_product = file.ends_with(".js") && file.starts_with(char::is_uppercase);
    let (clause, file) = (clause.replace(['`', '"', '\''], "").to_lowercase(), file.to_lowercase());
    let Some((before, after)) = clause.split_once(&file) else { return false };
    let is_in_doubt = clause.split(|c: char| !c.is_alphanumeric()).any(|word| DOUBTS.contains(&word));
    let lies_elsewhere = before.contains('/')
        || after.contains('/')
        || [" in ", " exists in ", " under "].iter().any(|place| after.starts_with(place));
    let lead: Vec<&str> = before
        .rsplit(" and ")
        .next()
        .unwrap_or_default()
        .split_whitespace()
        .filter(|word| !["a", "the", "new", "file"].contains(word))
        .collect();
    let lead = lead.join(" ");
    let is_demanded = match lead.as_str() {
        "" => HOLDS.iter().any(|verb| after.starts_with(&format!(" {verb}"))),
        _ => MAKES.contains(&lead.as_str()) || (lead.ends_with("is written to") && file.ends_with(".md")),
    };
    let is_a_file = FILE_TYPES.split(' ').any(|kind| file.rsplit('.').next() == Some(kind));
    is_demanded && is_a_file && !(is_a_product || is_in_doubt || lies_elsewhere)
}

#[cfg(test)]
mod tests {
    use super::needs;

    #[test]
    fn only_a_plain_demand_for_the_file_is_refuted() {
        for clause in [
            "`notes.md` exists",
            "Create notes.md with a summary",
            "tests pass and notes.md contains a summary",
            "A summary is written to notes.md",
            "There is a file notes.md",
        ] {
            assert!(needs(clause, "notes.md"), "{clause}");
        }
        for clause in [
            "notes.md is gone",
            "notes.md exists in dist/",
            "no notes.md exists",
            "the tool can create notes.md",
            "notes.md exists or is empty",
        ] {
            assert!(!needs(clause, "notes.md"), "{clause}");
        }
        assert!(!needs("example.com has a valid certificate", "example.com"));
        assert!(!needs("Next.js has been upgraded", "Next.js"));
    }
}
