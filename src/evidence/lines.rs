//! Reads a session file line by line, in bounded memory.

use std::io::{BufRead, BufReader, Read};

/// A longer line holds an attachment, and is passed over.
const LONGEST_LINE: u64 = 8 * 1024 * 1024;

/// Gives each line to `take`, and returns how many bytes that used up.
/// A last line without its end is left for later, unless the file `is_complete`.
pub fn for_each_line(file: &mut dyn Read, is_complete: bool, take: &mut dyn FnMut(&[u8])) -> std::io::Result<u64> {
    let mut file = BufReader::with_capacity(64 * 1024, file);
    let mut line = Vec::new();
    let mut used = 0;
    loop {
        line.clear();
        let read = file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? as u64;
        if line.ends_with(b"\n") || (is_complete && (1..LONGEST_LINE).contains(&read)) {
            take(line.trim_prefix("\u{feff}".as_bytes()));
        } else if read == LONGEST_LINE {
            used += file.skip_until(b'\n')? as u64;
        } else {
            return Ok(used);
        }
        used += read;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_last_line_is_left_for_the_next_read() {
        let mut lines = Vec::new();
        let used =
            for_each_line(&mut "\u{feff}a\nb\nto".as_bytes(), false, &mut |line| lines.push(line.to_vec())).unwrap();
        assert_eq!((used, lines), (7, vec![b"a\n".to_vec(), b"b\n".to_vec()]));
    }
}
