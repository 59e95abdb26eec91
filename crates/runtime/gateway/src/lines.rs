//! The client's lines, of bounded length.

use std::io::{self, BufRead};

use futures::io::BufReader;
use futures::{AsyncBufReadExt, AsyncRead};

pub(super) const LONGEST: usize = 32 << 20;
const CHUNK_BYTES: usize = 64 << 10;

pub(super) struct Lines<Input> {
    reader: BufReader<Input>,
    line: Vec<u8>,
    /// Whether the rest of a line that is too long is yet to come.
    is_skipping: bool,
}

pub(super) enum Line {
    Whole(Vec<u8>),
    /// The start of a line that is too long.
    Cut(Vec<u8>),
}

impl Line {
    pub(super) fn bytes(&self) -> &[u8] {
        let (Self::Whole(bytes) | Self::Cut(bytes)) = self;
        bytes
    }
}

impl<Input: AsyncRead + Unpin> Lines<Input> {
    pub(super) fn new(input: Input) -> Self {
        Self {
            reader: BufReader::with_capacity(CHUNK_BYTES, input),
            line: Vec::new(),
            is_skipping: false,
        }
    }

    /// `None` at the end. The future may be dropped without losing anything.
    pub(super) async fn next(&mut self) -> io::Result<Option<Line>> {
        loop {
            // An input that is always ready must not keep the thread.
            tokio::task::coop::consume_budget().await;
            let mut chunk = self.reader.fill_buf().await?;
            let taken = BufRead::read_until(&mut chunk, b'\n', &mut self.line)?;
            self.reader.consume_unpin(taken);
            let is_complete = taken == 0 || self.line.ends_with(b"\n");
            if self.is_skipping {
                self.line.clear();
                self.is_skipping = !is_complete;
            } else if self.line.len() > LONGEST {
                self.is_skipping = !is_complete;
                return Ok(Some(Line::Cut(std::mem::take(&mut self.line))));
            } else if is_complete {
                return Ok(
                    (!self.line.is_empty()).then(|| Line::Whole(std::mem::take(&mut self.line)))
                );
            }
        }
    }
}
