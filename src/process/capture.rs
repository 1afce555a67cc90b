//! Keeps both ends of a stream of any length.

const DEFAULT_END: usize = 256 * 1024;

#[derive(Debug)]
pub struct Capture {
    head: Vec<u8>,
    tail: Vec<u8>,
    end_size: usize,
    total: u64,
}

impl Default for Capture {
    fn default() -> Self {
        Self::keeping(DEFAULT_END)
    }
}

impl Capture {
    /// Keeps `end_size` bytes of each end.
    pub fn keeping(end_size: usize) -> Self {
        Self { head: Vec::new(), tail: Vec::new(), end_size, total: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let (head, tail) = bytes.split_at(bytes.len().min(self.end_size - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(tail);
        if self.tail.len() / 4 > self.end_size {
            self.tail.drain(..self.tail.len() - self.end_size);
        }
    }

    /// The bytes of a stream that fitted in the head.
    pub fn into_bytes(self) -> Vec<u8> {
        self.head
    }

    pub fn text(&self) -> String {
        let tail = &self.tail[self.tail.len().saturating_sub(self.end_size)..];
        let cut = self.total - (self.head.len() + tail.len()) as u64;
        let marker = if cut == 0 { String::new() } else { format!("\n[… {cut} bytes cut]\n") };
        String::from_utf8_lossy_owned([&self.head, marker.as_bytes(), tail].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ends_are_kept_and_the_cut_is_marked() {
        let mut capture = Capture::keeping(3);
        "abcdefghijklmnopqrstuvwxyz".as_bytes().chunks(2).for_each(|chunk| capture.push(chunk));
        assert_eq!(capture.text(), "abc\n[… 20 bytes cut]\nxyz");
    }
}
