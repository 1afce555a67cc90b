//! Finds the phases of a goal file.

use std::ops::Range;

use super::prose::{
    layout::{Shape, lines},
    phrases::phrases,
    tokens::tokens,
};

phrases! {
    NUMBERED = "phase # (:|-|.)?";
    REVIEWED = "[ review ]";
}

pub(super) struct Section {
    pub number: Option<usize>,
    pub title: String,
    pub review: bool,
    pub heading: Range<usize>,
    pub body: Range<usize>,
}

/// A text cut at its `Phase N` headings.
#[derive(Default)]
pub(super) struct Outline {
    /// What is in no phase, without the file's title.
    pub shared: Vec<Range<usize>>,
    pub sections: Vec<Section>,
}

pub(super) fn outline(text: &str) -> Outline {
    let mut outline = Outline { shared: vec![Range { start: 0, end: text.len() }], sections: Vec::new() };
    // The level of the phase heading that is open.
    let mut open = None;
    for line in lines(text, 0..text.len()) {
        let Shape::Heading(level) = line.shape else { continue };
        let words = tokens(text, line.body.clone());
        let title = NUMBERED.at(&words, 0);
        if title.is_none() && open.is_none_or(|open| level > open) {
            if level == 1 && text[..line.start].trim_start_matches('\u{feff}').trim_start().is_empty() {
                outline.shared[0].start = line.body.end;
            }
            continue;
        }
        let ended = if open.is_some() {
            outline.sections.last_mut().map(|last| &mut last.body)
        } else {
            outline.shared.last_mut()
        };
        ended.into_iter().for_each(|ended| ended.end = line.start);
        open = title.map(|_| level);
        let Some(start) = title else {
            outline.shared.push(line.start..text.len());
            continue;
        };
        let review = REVIEWED.ends(&words);
        let from = words.get(start).map_or(line.body.end, |first| first.span.start);
        let to = if review { words[words.len() - 3].span.start } else { line.body.end };
        let title = Some(text[from..to].trim()).filter(|title| !title.is_empty());
        outline.sections.push(Section {
            number: words[1].key.parse().ok(),
            title: title.map_or_else(|| format!("Phase {}", words[1].key), str::to_owned),
            review,
            heading: line.start..line.body.end,
            body: line.body.end..text.len(),
        });
    }
    outline
}
