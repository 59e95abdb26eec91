//! The client's lines, of bounded length.

use std::io::{self, BufRead};

use futures::io::BufReader;
use futures::{AsyncBufReadExt, AsyncRead};

use crate::message::MAX_BYTES;

const CHUNK_BYTES: usize = 64 << 10;

pub(super) struct Lines<Input> {
    reader: BufReader<Input>,
    line: Vec<u8>,
    /// Whether the rest of a line that is too long is yet to come.
    is_skipping: bool,
}

impl<Input: AsyncRead + Unpin> Lines<Input> {
    pub(super) fn new(input: Input) -> Self {
        let reader = BufReader::with_capacity(CHUNK_BYTES, input);
        Self { reader, line: Vec::new(), is_skipping: false }
    }

    /// The next line, or `None` at the end. A line that is too long is cut soon after [`MAX_BYTES`].
    ///
    /// The future may be dropped without losing anything.
    pub(super) async fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        loop {
            // An input that is always ready must not keep the thread.
            tokio::task::coop::consume_budget().await;
            let mut chunk = self.reader.fill_buf().await?;
            let taken = BufRead::read_until(&mut chunk, b'\n', &mut self.line)?;
            self.reader.consume_unpin(taken);
            if taken == 0 && self.line.is_empty() {
                return Ok(None);
            }
            let is_complete = taken == 0 || self.line.ends_with(b"\n");
            if self.is_skipping {
                self.line.clear();
                self.is_skipping = !is_complete;
            } else if is_complete || self.line.len() > MAX_BYTES {
                self.is_skipping = !is_complete;
                return Ok(Some(std::mem::take(&mut self.line)));
            }
        }
    }
}
