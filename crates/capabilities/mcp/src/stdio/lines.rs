//! Lines of bounded length.

use std::io::BufRead;
use std::pin::Pin;

use futures::io::BufReader;
use futures::{AsyncBufReadExt, AsyncRead};

use crate::MAX_MESSAGE_BYTES;

const CHUNK_BYTES: usize = 64 << 10;

pub(super) struct Lines {
    reader: BufReader<Pin<Box<dyn AsyncRead + Send>>>,
    line: Vec<u8>,
}

pub(super) enum End {
    Closed,
    LineTooLong,
}

impl Lines {
    pub(super) fn new(reader: Pin<Box<dyn AsyncRead + Send>>) -> Self {
        Self { reader: BufReader::with_capacity(CHUNK_BYTES, reader), line: Vec::new() }
    }

    /// The future may be dropped without losing anything.
    pub(super) async fn next(&mut self) -> Result<Vec<u8>, End> {
        loop {
            // A reader that is always ready must not keep the thread.
            tokio::task::coop::consume_budget().await;
            let mut chunk = self.reader.fill_buf().await.map_err(|_| End::Closed)?;
            let taken =
                BufRead::read_until(&mut chunk, b'\n', &mut self.line).map_err(|_| End::Closed)?;
            self.reader.consume_unpin(taken);
            match self.line.last() {
                None => return Err(End::Closed),
                _ if self.line.len() > MAX_MESSAGE_BYTES => return Err(End::LineTooLong),
                Some(last) if *last == b'\n' || taken == 0 => {
                    return Ok(std::mem::take(&mut self.line));
                }
                Some(_) => {}
            }
        }
    }
}
