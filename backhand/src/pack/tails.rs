//! Packs the ends of files into fragment blocks.
//!
//! A small file would compress badly by itself, so many share one block.

use std::collections::VecDeque;

use super::similarity;
use super::tail_reader::TailReader;
use crate::error::{BackhandError, Result};
use crate::model::Tail;
use crate::tree::DigestList;

/// How many bytes of tails are sorted by similarity at a time, and how many tails.
const WINDOW_LEN: usize = 12 << 20;
const WINDOW_TAILS: usize = 100_000;

pub(super) struct TailPacker<'p, 't> {
    reader: TailReader<'p, 't>,
    block_size: usize,
    groups_similar: bool,
    /// The distinct ends that were hashed, and where each went.
    known: DigestList,
    places: Vec<Tail>,
    /// The block being filled, and its number.
    open: Vec<u8>,
    number: u32,
    full_blocks: VecDeque<Vec<u8>>,
    /// What became of the ends of a window that have not been asked for yet.
    ahead: VecDeque<PackedTail>,
}

#[derive(Clone, Copy)]
pub(super) struct PackedTail {
    /// `None` for an empty file.
    pub tail: Option<Tail>,
    pub is_duplicate: bool,
}

/// An end in a window.
enum WindowEntry {
    Empty,
    /// With its number among the known ends.
    Duplicate(usize),
    /// With its number among the window's distinct ends.
    Distinct(usize),
}

impl<'p, 't> TailPacker<'p, 't> {
    /// The first fragment block gets `number`.
    pub fn new(
        reader: TailReader<'p, 't>,
        block_size: u32,
        groups_similar: bool,
        number: u32,
    ) -> Self {
        Self {
            reader,
            block_size: block_size as usize,
            groups_similar,
            known: DigestList::default(),
            places: Vec::new(),
            open: Vec::new(),
            number,
            full_blocks: VecDeque::new(),
            ahead: VecDeque::new(),
        }
    }

    /// Packs the next of the wanted ends.
    pub fn pack_next(&mut self) -> Result<PackedTail> {
        let unplanned = || BackhandError::invalid("a file's end was not planned");
        if self.groups_similar {
            if self.ahead.is_empty() {
                self.pack_window()?;
            }
            return self.ahead.pop_front().ok_or_else(unplanned);
        }
        let (bytes, digest) = self.reader.next()?.ok_or_else(unplanned)?;
        match digest.map(|digest| self.known.add(digest)) {
            Some((known, false)) => {
                return Ok(PackedTail { tail: Some(self.places[known]), is_duplicate: true });
            }
            _ if bytes.is_empty() => return Ok(PackedTail { tail: None, is_duplicate: false }),
            _ => {}
        }
        if self.open.len() + bytes.len() > self.block_size {
            self.number += 1;
            let fresh = Vec::with_capacity(self.block_size);
            self.full_blocks.push_back(std::mem::replace(&mut self.open, fresh));
        }
        let tail = Tail { fragment: self.number, offset: self.open.len() as u32 };
        self.open.extend_from_slice(bytes);
        self.places.extend(digest.map(|_| tail));
        Ok(PackedTail { tail: Some(tail), is_duplicate: false })
    }

    /// Packs many ends at once, each beside those that resemble it.
    fn pack_window(&mut self) -> Result<()> {
        let mut entries = Vec::new();
        let mut distinct: Vec<Vec<u8>> = Vec::new();
        let mut hashed = Vec::new();
        let mut total = 0;
        while total < WINDOW_LEN
            && entries.len() < WINDOW_TAILS
            && let Some((bytes, digest)) = self.reader.next()?
        {
            entries.push(match digest.map(|digest| self.known.add(digest)) {
                Some((known, false)) => WindowEntry::Duplicate(known),
                _ if bytes.is_empty() => WindowEntry::Empty,
                _ => {
                    hashed.extend(digest.map(|_| distinct.len()));
                    total += bytes.len();
                    distinct.push(bytes.to_vec());
                    WindowEntry::Distinct(distinct.len() - 1)
                }
            });
        }
        let mut places = vec![Tail { fragment: 0, offset: 0 }; distinct.len()];
        let tails: Vec<&[u8]> = distinct.iter().map(Vec::as_slice).collect();
        for group in similarity::group(&tails, self.block_size) {
            let mut block = Vec::new();
            for number in group {
                places[number] = Tail { fragment: self.number, offset: block.len() as u32 };
                block.extend_from_slice(tails[number]);
            }
            self.full_blocks.push_back(block);
            self.number += 1;
        }
        self.places.extend(hashed.into_iter().map(|number| places[number]));
        self.ahead.extend(entries.into_iter().map(|entry| PackedTail {
            is_duplicate: matches!(entry, WindowEntry::Duplicate(_)),
            tail: match entry {
                WindowEntry::Empty => None,
                WindowEntry::Duplicate(known) => Some(self.places[known]),
                WindowEntry::Distinct(number) => Some(places[number]),
            },
        }));
        Ok(())
    }

    /// The next fragment block that is complete.
    pub fn take_full_block(&mut self) -> Option<Vec<u8>> {
        self.full_blocks.pop_front()
    }

    /// The last fragment block, unless it is empty.
    pub fn finish(self) -> Option<Vec<u8>> {
        Some(self.open).filter(|block| !block.is_empty())
    }
}
