//! As much of HTTP/1.1 as the agents use. A server library would hide the socket, which hangs and timings need.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read, Write};

use super::request::Request;

pub(super) struct Response {
    pub status: u16,
    pub content_type: &'static str,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Response {
    pub fn json(status: u16, body: impl ToString) -> Self {
        Self { status, content_type: "application/json", headers: Vec::new(), body: body.to_string() }
    }

    /// Sends it all in one write, so that no part waits for an acknowledgement.
    pub fn send(&self, mut to: impl Write) -> io::Result<()> {
        let Self { status, content_type, body, .. } = self;
        let extra: String = self.headers.iter().flat_map(|(name, value)| [name, ": ", value, "\r\n"]).collect();
        let head = format!("content-type: {content_type}\r\ncontent-length: {}\r\n{extra}", body.len());
        to.write_all(format!("HTTP/1.1 {status} Scripted\r\n{head}\r\n{body}").as_bytes())
    }
}

/// Reads the next request of a connection. Fails once the client has closed it.
pub(super) fn receive(from: &mut impl BufRead) -> io::Result<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if from.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut slots = [httparse::EMPTY_HEADER; 128];
    let mut parsed = httparse::Request::new(&mut slots);
    parsed.parse(&head).map_err(io::Error::other)?;
    let headers: BTreeMap<_, _> = (parsed.headers.iter())
        .map(|header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into_owned()))
        .collect();
    let mut body = Vec::new();
    if headers.contains_key("transfer-encoding") {
        while read_chunk(from, &mut body)? > 0 {}
    } else if let Some(length) = headers.get("content-length") {
        body.resize(length.parse().map_err(io::Error::other)?, 0);
        from.read_exact(&mut body)?;
    }
    Ok(Request::new(parsed.path.unwrap_or_default().to_owned(), headers, &body))
}

fn read_chunk(from: &mut impl BufRead, body: &mut Vec<u8>) -> io::Result<usize> {
    let mut line = String::new();
    from.read_line(&mut line)?;
    let size = u64::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
    let read = from.by_ref().take(size).read_to_end(body)?;
    from.read_line(&mut line)?;
    Ok(read)
}
