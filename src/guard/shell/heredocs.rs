//! Takes here-documents out of a line before it is parsed.
//!
//! The grammar fails on several valid forms (`cat <<EOF; ls`, two on a line) and then reads their text
//! as commands. They are also most of the bytes that agents send.

const STAND_IN: &str = "/dev/here-document/";

#[derive(Debug, Clone)]
pub struct Body {
    pub text: String,
    /// The delimiter is not quoted, so substitutions in the text run.
    pub expands: bool,
}

/// The line with each here-document as a redirection from a name that [`index`] knows.
pub fn lift(line: &str, bodies: &mut Vec<Body>) -> String {
    if !line.contains("<<") {
        return line.to_owned();
    }
    let (mut lifted, mut rest) = (String::new(), line);
    // The open double quotes and brackets, and the delimiters whose text starts on the next line.
    let (mut open, mut waiting) = (Vec::new(), Vec::new());
    while let Some(c) = rest.chars().next() {
        let quoted = open.last() == Some(&'"');
        let mut length = c.len_utf8();
        match c {
            '\\' => length += rest[1..].chars().next().map_or(0, char::len_utf8),
            '"' if quoted => drop(open.pop()),
            '"' => open.push('"'),
            '(' if !quoted || lifted.ends_with('$') => open.push(if lifted.ends_with('(') { '+' } else { '(' }),
            _ if quoted => {}
            ')' => drop(open.pop()),
            '\'' => length = rest[1..].find('\'').map_or(rest.len(), |end| end + 2),
            '#' if lifted.chars().next_back().is_none_or(char::is_whitespace) => {
                length = rest.find('\n').unwrap_or(rest.len());
            }
            '<' if rest.starts_with("<<<") => length = 3,
            // Within `((`, it is a shift.
            '<' if rest.starts_with("<<") && open.last() != Some(&'+') => {
                let word = rest[2..].trim_start_matches('-').trim_start_matches([' ', '\t']);
                let end = delimiter_end(word);
                waiting.push((bodies.len(), word[..end].replace(['\'', '"', '\\'], ""), rest.starts_with("<<-")));
                lifted += &format!("<{STAND_IN}{}", bodies.len());
                bodies.push(Body { text: String::new(), expands: !word[..end].contains(['\'', '"', '\\']) });
                rest = &word[end..];
                continue;
            }
            _ => {}
        }
        lifted += &rest[..length];
        rest = &rest[length..];
        if c == '\n' && !quoted {
            for (index, delimiter, indented) in waiting.drain(..) {
                (bodies[index].text, rest) = take_body(rest, &delimiter, indented);
            }
        }
    }
    lifted
}

fn delimiter_end(word: &str) -> usize {
    let quoted = word.chars().next().filter(|c| ['\'', '"'].contains(c)).and_then(|quote| word[1..].find(quote));
    quoted
        .map(|end| end + 2)
        .or_else(|| word.find(|c: char| c.is_whitespace() || ";&|<>()".contains(c)))
        .unwrap_or(word.len())
}

fn take_body<'a>(text: &'a str, delimiter: &str, indented: bool) -> (String, &'a str) {
    let mut at = 0;
    for line in text.split_inclusive('\n') {
        let bare = if indented { line.trim_start_matches('\t') } else { line };
        if let Some(after) =
            bare.strip_prefix(delimiter).filter(|after| after.is_empty() || after.starts_with(['\n', ')']))
        {
            return (text[..at].to_owned(), &text[at + line.len() - after.trim_start_matches('\n').len()..]);
        }
        at += line.len();
    }
    (text.to_owned(), "")
}

/// Which body a redirection's target stands for.
pub fn index(target: &str) -> Option<usize> {
    target.strip_prefix(STAND_IN)?.parse().ok()
}

/// The lines in `$(…)` and backticks.
pub fn substitutions(text: &str) -> Vec<&str> {
    let (mut found, mut start, mut depth, mut backtick) = (Vec::new(), 0, 0, None);
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'`' if depth == 0 => match backtick.take() {
                Some(start) => found.push(&text[start..at]),
                None => backtick = Some(at + 1),
            },
            b'(' if depth > 0 => depth += 1,
            b'(' if text[..at].ends_with('$') => (start, depth) = (at + 1, 1),
            b')' if depth > 0 => {
                depth -= 1;
                found.extend((depth == 0).then(|| &text[start..at]));
            }
            _ => {}
        }
    }
    found
}
