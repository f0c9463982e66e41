//! As much of PostgreSQL's wire protocol as a link needs: where messages end, and a few of their contents.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt};

pub(super) const QUERY: u8 = b'Q';
pub(super) const SYNC: u8 = b'S';

pub(super) const BACKEND_KEY_DATA: u8 = b'K';
pub(super) const ERROR_RESPONSE: u8 = b'E';
pub(super) const NOTICE_RESPONSE: u8 = b'N';
pub(super) const READY_FOR_QUERY: u8 = b'Z';

pub(super) const SQLSTATE: u8 = b'C';
pub(super) const ROUTINE: u8 = b'R';

/// A message starts with its kind, and a length that counts itself.
const HEADER: usize = 5;
const LONGEST_KEPT_BODY: usize = 8 << 10;

/// Follows the messages of one direction, in chunks that may end anywhere.
#[derive(Default)]
pub(super) struct Messages {
    header: Vec<u8>,
    missing: usize,
    body: Vec<u8>,
}

impl Messages {
    /// Gives the kind and body of each message that ends in the chunk. Rows and other bulk have an empty body.
    pub fn read(&mut self, mut chunk: &[u8], mut each: impl FnMut(u8, &[u8])) {
        while !chunk.is_empty() {
            if self.header.len() < HEADER {
                self.header.extend_from_slice(take(&mut chunk, HEADER - self.header.len()));
                let Ok(length) = self.header[1..].try_into() else { return };
                self.missing = (u32::from_be_bytes(length) as usize).saturating_sub(4);
            }
            let kind = self.header[0];
            let part = take(&mut chunk, self.missing);
            self.missing -= part.len();
            if matches!(kind, BACKEND_KEY_DATA | ERROR_RESPONSE | NOTICE_RESPONSE)
                && self.body.len() < LONGEST_KEPT_BODY
            {
                self.body.extend_from_slice(part);
            }
            if self.missing == 0 {
                each(kind, &self.body);
                self.header.clear();
                self.body.clear();
            }
        }
    }
}

fn take<'a>(chunk: &mut &'a [u8], at_most: usize) -> &'a [u8] {
    let (taken, rest) = chunk.split_at(at_most.min(chunk.len()));
    *chunk = rest;
    taken
}

/// A client's first message, which alone has no kind.
pub(super) async fn read_startup(client: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let length = client.read_u32().await?;
    let mut startup = length.to_be_bytes().to_vec();
    client.take(u64::from(length).saturating_sub(4)).read_to_end(&mut startup).await?;
    Ok(startup)
}

/// Whether an error or a notice has this field.
pub(super) fn has_field(body: &[u8], name: u8, value: &str) -> bool {
    body.split(|byte| *byte == 0).any(|field| field.split_first() == Some((&name, value.as_bytes())))
}

/// `cannot_connect_now`, after which a pool tries again until its own time is up.
pub(super) fn refusal(cause: &str) -> Vec<u8> {
    let fields = format!("SFATAL\0VFATAL\0C57P03\0M{cause}\0\0");
    let length = fields.len() as u32 + 4;
    [&[ERROR_RESPONSE], &length.to_be_bytes()[..], fields.as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_found_wherever_the_chunks_end() {
        let stream = b"D\0\0\0\x07Z\0\0S\0\0\0\x04N\0\0\0\x09Rab\0\0Z\0\0\0\x05I";
        for size in 1..=stream.len() {
            let mut messages = Messages::default();
            let mut found = Vec::new();
            for chunk in stream.chunks(size) {
                messages.read(chunk, |kind, body| found.push((kind, has_field(body, ROUTINE, "ab"))));
            }
            assert_eq!(found, [(b'D', false), (b'S', false), (b'N', true), (b'Z', false)], "chunks of {size}");
        }
    }
}
