//! Shows findings under the words that they are about, as a compiler does.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::Finding;
use crate::text::printable;

/// Styled text, in which the condition's own escapes and control characters are gone.
pub fn annotate(condition: &str, findings: &[Finding]) -> String {
    let mut report = String::new();
    for finding in findings {
        let mut group = Group::with_title(Level::WARNING.primary_title(printable(&finding.message)).id(finding.rule));
        if let Some(span) = finding.span.clone().filter(|span| condition.get(span.clone()).is_some()) {
            // Cleaned piece by piece, so that the span still covers the same words.
            let [before, words, after] = [&condition[..span.start], &condition[span.clone()], &condition[span.end..]]
                .map(|piece| printable(piece).replace('\u{feff}', ""));
            let span = before.len()..before.len() + words.len();
            group =
                group.element(Snippet::source(before + &words + &after).annotation(AnnotationKind::Primary.span(span)));
        }
        let help = finding.suggestion.iter().map(|suggestion| Level::HELP.message(printable(suggestion)));
        report += &Renderer::styled().term_width(100).render(&[group.elements(help)]);
        report += "\n\n";
    }
    report.pop();
    report
}
