//! Keeps a program's output within a size limit, by dropping its middle.

use std::collections::VecDeque;

use tokio::io::{AsyncRead, AsyncReadExt};

/// The start and the end of a stream of any length, in bounded memory.
#[derive(Debug)]
pub(crate) struct Capture {
    limit: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    left_out: u64,
}

impl Capture {
    pub fn new(limit: usize) -> Self {
        Self { limit, head: Vec::new(), tail: VecDeque::new(), left_out: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(self.limit / 2 - self.head.len()));
        self.head.extend(head);
        self.tail.extend(rest);
        let excess = (self.head.len() + self.tail.len()).saturating_sub(self.limit);
        self.tail.drain(..excess);
        self.left_out += excess as u64;
    }

    pub async fn read_all(&mut self, mut stream: impl AsyncRead + Unpin) {
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(count @ 1..) = stream.read(&mut buffer).await {
            self.push(&buffer[..count]);
        }
    }

    pub fn text(&self) -> String {
        let mut bytes = self.head.clone();
        if self.left_out > 0 {
            bytes.extend(format!("\n[{} bytes left out]\n", self.left_out).bytes());
        }
        bytes.extend(&self.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// The start and the end of `text`, `limit` bytes in all.
pub(crate) fn keep_ends(text: &str, limit: usize) -> String {
    let mut capture = Capture::new(limit);
    capture.push(text.as_bytes());
    capture.text()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Capture;

    proptest! {
        #[test]
        fn keeps_the_head_and_tail_however_the_stream_is_cut(
            chunks in prop::collection::vec("[a-z]{0,30}", 0..8),
            limit in 0..60_usize,
        ) {
            let mut capture = Capture::new(limit);
            chunks.iter().for_each(|chunk| capture.push(chunk.as_bytes()));
            let whole = chunks.concat();
            let expected = match whole.len().saturating_sub(limit) {
                0 => whole,
                gap => {
                    let (head, rest) = whole.split_at(limit / 2);
                    format!("{head}\n[{gap} bytes left out]\n{}", &rest[gap..])
                }
            };
            prop_assert_eq!(capture.text(), expected);
        }
    }
}
