//! Doors, scope and weakened tests. Pure.

pub mod doors;

pub mod scope;
pub mod shell;
pub mod weakened;

/// The lower-case words of a name such as `assertNotEqual` or `deploy:prod-eu`.
fn words_of(name: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let mut previous = ' ';
    for c in name.chars() {
        match words.last_mut() {
            _ if !c.is_alphanumeric() => {}
            Some(word) if previous.is_alphanumeric() && (previous.is_uppercase() || !c.is_uppercase()) => {
                word.push(c.to_ascii_lowercase());
            }
            _ => words.push(c.to_ascii_lowercase().into()),
        }
        previous = c;
    }
    words
}
