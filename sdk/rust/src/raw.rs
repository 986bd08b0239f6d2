use crate::batch::{Batch, BatchReader};
use crate::{Result, instance, sys};
use std::io::{self, BufRead, Read};
use std::ptr;

/// One file of a [`raw`](crate::raw()) input, after any decompression.
pub struct RawFile {
    batches: BatchReader,
    batch: Batch,
    /// The unread part of the current record. It points into the reader's buffer.
    chunk: *const [u8],
    ended: bool,
}

impl RawFile {
    /// Moves to the next record, if the task has one. An empty record ends a file.
    fn advance(&mut self) -> bool {
        if self.batch.is_empty() {
            self.batch = self.batches.next(ptr::null());
        }
        let found = !self.batch.is_empty();
        let mut chunk: &[u8] = &[];
        if found {
            sys::set_cursor(sys::begun() + 1);
            // SAFETY: the batch stays until this is next called.
            let mut reader = unsafe { self.batch.reader() };
            chunk = reader.bytes().expect("raw records are strings");
            self.batch.at = reader.at;
        }
        (self.chunk, self.ended) = (chunk, chunk.is_empty());
        found
    }
}

impl BufRead for RawFile {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.chunk.is_empty() && !self.ended {
            self.advance();
        }
        // SAFETY: the chunk stays until `advance`, which needs this borrow to have ended.
        Ok(unsafe { &*self.chunk })
    }

    #[inline]
    fn consume(&mut self, n: usize) {
        // SAFETY: as above.
        self.chunk = &unsafe { &*self.chunk }[n..];
    }
}

impl Read for RawFile {
    #[inline]
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let n = self.fill_buf()?.read(buffer)?;
        self.consume(n);
        Ok(n)
    }
}

pub(crate) fn each_file(mut map: impl FnMut(&mut RawFile) -> Result) {
    let mut file = RawFile { batches: BatchReader::default(), batch: Batch::EMPTY, chunk: &[], ended: true };
    while file.advance() {
        if let Err(why) = map(&mut file) {
            instance::bad(why);
        }
        while !file.ended {
            file.advance();
        }
    }
}
