//! LZMA's model of a block, and the two things that we build on it: a quick [`Estimate`] of the
//! compressed size, and a slow encoder whose streams are smaller than liblzma's.
//!
//! A stream is a series of *steps*, each a literal byte or a match with earlier bytes. A step is
//! spelled in bits, and each bit costs less the better the model predicts it.

mod arrivals;
mod coder;
mod estimate;
mod finder;
mod greedy;
mod model;
mod parser;
mod prices;
mod sections;
mod step;
mod streams;

pub(super) use estimate::Estimate;
pub(super) use streams::{encode_lzma, encode_lzma2, lzma2_stream_in};
