//! Decoding streams of one format for as long as another follows.

use std::io::{self, BufReader, Read};

use crate::container::layer_part::PartLister;
use crate::container::{Layer, Offer, Payload};
use crate::error::{BackhandError, Damage, Result};
use crate::source::Region;
use crate::stream::StreamFormat;

/// Cancelling is noticed when the input is read, and this much may decode to a gigabyte.
const BUFFER_LEN: usize = 32 << 10;
/// What setting up a decoder counts against the limit on output.
const STREAM_COST: u64 = 16 << 10;

/// One format of streams, and what its first header says.
pub(super) struct StreamRun {
    pub format: StreamFormat,
    pub name: &'static str,
    pub window_len: u64,
    /// Equal content can be compressed in many ways, so streams are compared by their headers.
    pub part_lister: PartLister,
}

impl StreamRun {
    /// The layer, unless it is not worth decoding or its magic was chance. `next_stream` gets the bytes
    /// behind each stream, and tells where in them another begins.
    pub fn open<'a>(
        &self,
        offer: &Offer<'_, 'a>,
        next_stream: impl FnMut(&Region<'_>) -> Result<Option<u64>>,
    ) -> Result<Option<Layer<'a>>> {
        if !offer.may_decode() {
            return Ok(None);
        }
        match self.decode(offer, next_stream) {
            Err(
                BackhandError::Corrupt { .. }
                | BackhandError::Unsupported(_)
                | BackhandError::NotCompiledIn(_),
            ) if !offer.is_expected() => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    fn decode<'a>(
        &self,
        offer: &Offer<'_, 'a>,
        mut next_stream: impl FnMut(&Region<'_>) -> Result<Option<u64>>,
    ) -> Result<Layer<'a>> {
        let Self { format, name, window_len, part_lister } = *self;
        let max_window = offer.store.max_window();
        if window_len > max_window {
            return Err(BackhandError::Unsupported(format!(
                "the {name} needs a window of {window_len} bytes in memory, and the max-output limit \
                 allows {max_window}"
            )));
        }
        let region = offer.region();
        let source = WatchedInput { input: region.reader(), position: 0, failure: None };
        let mut input = BufReader::with_capacity(BUFFER_LEN, source);
        let mut collector = offer.store.collector();
        loop {
            offer.store.spend(STREAM_COST)?;
            let outcome =
                format.decode_one(&mut input, max_window).and_then(|it| collector.add(it));
            let end = input.get_ref().position - input.buffer().len() as u64;
            if let Err(error) = outcome {
                if let Some(failure) = input.get_mut().failure.take() {
                    return Err(failure.into());
                }
                // Otherwise each of many magics could have the whole file read for nothing.
                offer.store.spend(end)?;
                return Err(match error {
                    BackhandError::Io(error) => self.fault(&error, end == region.len()),
                    other => other,
                });
            }
            let Some(gap) = next_stream(&region.slice(end..))? else {
                let payload = Payload::decoded(collector.finish()?);
                return Ok(Layer::new(format.name(), name, end)
                    .with_payload(payload)
                    .compared_by(part_lister));
            };
            io::copy(&mut input.by_ref().take(gap), &mut io::sink())?;
        }
    }

    fn fault(&self, error: &io::Error, is_at_end: bool) -> BackhandError {
        let name = self.name;
        if is_at_end && error.kind() == io::ErrorKind::UnexpectedEof {
            return BackhandError::damaged(Damage::Truncated, format!("the {name} is cut short"));
        }
        BackhandError::damaged(Damage::Wrapper, format!("the {name} cannot be decoded: {error}"))
    }
}

/// Keeps a failure of the input, which a decoder may report as a fault of the stream.
struct WatchedInput<R> {
    input: R,
    position: u64,
    failure: Option<io::Error>,
}

impl<R: Read> Read for WatchedInput<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.input.read(buffer).map_err(|error| {
            let kind = error.kind();
            self.failure = Some(error);
            kind
        })?;
        self.position += len as u64;
        Ok(len)
    }
}
