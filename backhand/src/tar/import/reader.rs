//! A stream of bytes as a series of members.

use std::io::{self, BufRead, BufReader, Read};

use super::member::{Member, MemberKind};
use crate::error::{BackhandError, Result};
use crate::model::Device;
use crate::tree::SparseExtent;
use crate::tree::is_zero;
use crate::ustar::field::{self, number, until_nul};
use crate::ustar::pax::{PaxFields, decimal};
use crate::ustar::{BLOCK_LEN, TarHeader, damaged, type_flag};

const BUFFER_LEN: usize = 64 << 10;

/// Bounds what the records, long names and sparse map of one member may take in memory.
const MAX_EXTENSION_LEN: u64 = 16 << 20;

/// The types of header whose data is about other members, or about the archive.
const DESCRIBES_OTHERS: [u8; 6] = [
    type_flag::EXTENDED,
    type_flag::SOLARIS_EXTENDED,
    type_flag::GLOBAL,
    type_flag::GNU_LONG_NAME,
    type_flag::GNU_LONG_LINK,
    type_flag::GNU_VOLUME_LABEL,
];

/// Steps from member to member. As a [`Read`], it yields the data of the current one.
pub(super) struct ArchiveReader<R> {
    input: BufReader<R>,
    position: u64,
    /// Where the current member's data ends.
    data_end: u64,
    globals: PaxFields,
    ignore_zeros: bool,
    /// Whether the input may stop right behind a member, with no padding and no block of zeros.
    pub may_stop_short: bool,
    /// Whether it has.
    pub has_stopped_short: bool,
}

fn truncated() -> BackhandError {
    BackhandError::invalid("the tar archive is truncated")
}

impl<R: Read> Read for ArchiveReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = (self.data_end - self.position).min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let len = self.input.read(&mut buffer[..wanted])?;
        self.position += len as u64;
        if len == 0 { Err(truncated().into()) } else { Ok(len) }
    }
}

impl<R: Read> ArchiveReader<R> {
    pub fn new(input: R, ignore_zeros: bool) -> Self {
        Self {
            input: BufReader::with_capacity(BUFFER_LEN, input),
            position: 0,
            data_end: 0,
            globals: PaxFields::default(),
            ignore_zeros,
            may_stop_short: false,
            has_stopped_short: false,
        }
    }

    pub fn next_member(&mut self) -> Result<Option<Member>> {
        let mut extensions = self.globals.clone();
        let mut budget = MAX_EXTENSION_LEN;
        // Whether an extension has been read that needs a member to follow.
        let mut is_announced = false;
        while let Some(header) = self.next_header()? {
            let flag = header.type_flag();
            if !DESCRIBES_OTHERS.contains(&flag) {
                let path = extensions.sparse_path.take().or(extensions.path.take());
                let path = path.unwrap_or_else(|| header.path());
                let member = self.member(&header, &path, extensions);
                return member.map(Some).map_err(|error| error.for_entry(&path));
            }
            let size = header.number(field::SIZE)?;
            budget = budget.checked_sub(size).ok_or_else(too_large)?;
            self.start_data(size)?;
            let mut data = Vec::new();
            self.read_to_end(&mut data)?;
            is_announced |= !matches!(flag, type_flag::GLOBAL | type_flag::GNU_VOLUME_LABEL);
            match flag {
                type_flag::GNU_LONG_NAME => extensions.path = Some(until_nul(&data).to_vec()),
                type_flag::GNU_LONG_LINK => extensions.link = Some(until_nul(&data).to_vec()),
                type_flag::GLOBAL => {
                    self.globals.read(&data).and_then(|()| extensions.read(&data))?
                }
                type_flag::GNU_VOLUME_LABEL => {}
                _ => extensions.read(&data)?,
            }
        }
        if is_announced { Err(truncated()) } else { Ok(None) }
    }

    /// Passes over what is left of the current member's data.
    fn skip_data(&mut self) -> Result<()> {
        let unpadded_end = self.data_end;
        self.data_end = self.data_end.next_multiple_of(BLOCK_LEN as u64);
        while self.position < self.data_end {
            let len = self.available()?.min(self.data_end - self.position);
            if len == 0 {
                let is_whole = self.may_stop_short && self.position == unpadded_end;
                return if is_whole { Ok(()) } else { Err(truncated()) };
            }
            self.input.consume(len as usize);
            self.position += len;
        }
        Ok(())
    }

    /// How many bytes are in the buffer, which is 0 only at the end of the input.
    fn available(&mut self) -> Result<u64> {
        loop {
            match self.input.fill_buf() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                filled => return Ok(filled?.len() as u64),
            }
        }
    }

    /// Reads to the end, so that a writer is not cut off and a decompressor checks its checksum.
    /// Tells whether anything but zeros was there.
    pub fn drain(mut self) -> Result<bool> {
        let mut rest = Vec::new();
        let mut has_data = false;
        while self.input.by_ref().take(1 << 16).read_to_end(&mut rest)? > 0 {
            has_data |= !is_zero(&rest);
            rest.clear();
        }
        Ok(has_data)
    }

    fn start_data(&mut self, len: u64) -> Result<()> {
        let end = self.position.checked_add(len).filter(|&end| end < 1 << 63);
        self.data_end = end.ok_or_else(|| damaged("a bad size"))?;
        Ok(())
    }

    fn block(&mut self) -> Result<TarHeader> {
        self.start_data(BLOCK_LEN as u64)?;
        let mut block = [0; BLOCK_LEN];
        self.read_exact(&mut block)?;
        Ok(TarHeader(block))
    }

    /// An archive that stops without a block of zeros may have lost members, so that is an error.
    fn next_header(&mut self) -> Result<Option<TarHeader>> {
        self.skip_data()?;
        if self.may_stop_short && self.available()? == 0 {
            self.has_stopped_short = true;
            return Ok(None);
        }
        let not_tar = || BackhandError::invalid("the input is not a tar archive");
        let mut has_ended = false;
        loop {
            let start = self.position;
            let header = match self.block() {
                Err(BackhandError::InvalidInput(_)) if start == 0 => return Err(not_tar()),
                Err(BackhandError::InvalidInput(_)) if has_ended && self.position == start => {
                    return Ok(None);
                }
                block => block?,
            };
            if header.is_zero() {
                if has_ended && !self.ignore_zeros {
                    return Ok(None);
                }
                has_ended = true;
            } else if has_ended && !self.ignore_zeros {
                return Err(damaged(format_args!("a lone block of zeros before byte {start}")));
            } else if header.checksum_matches() {
                return Ok(Some(header));
            } else if start == 0 {
                return Err(not_tar());
            } else {
                return Err(damaged(format_args!(
                    "a wrong checksum in the header at byte {start}"
                )));
            }
        }
    }

    fn member(&mut self, header: &TarHeader, path: &[u8], mut pax: PaxFields) -> Result<Member> {
        let size = pax.size.map_or_else(|| header.number(field::SIZE), Ok)?;
        let link = pax.link.take().unwrap_or_else(|| header.text(field::LINK).to_vec());
        let device = || {
            let major = pax.major.map_or_else(|| header.number(field::MAJOR), Ok)?;
            Device::new(major, pax.minor.map_or_else(|| header.number(field::MINOR), Ok)?)
        };
        let kind = match header.type_flag() {
            type_flag::HARD_LINK => MemberKind::HardLink(link),
            type_flag::SYMLINK => MemberKind::Symlink(link),
            type_flag::CHAR_DEVICE => MemberKind::CharDevice(device()?),
            type_flag::BLOCK_DEVICE => MemberKind::BlockDevice(device()?),
            type_flag::DIRECTORY => MemberKind::Directory,
            type_flag::FIFO => MemberKind::Fifo,
            type_flag::GNU_DUMP_DIRECTORY => {
                self.start_data(size).map(|()| MemberKind::Directory)?
            }
            // Before ustar, only the slash at its end marked a directory.
            type_flag::OLD_FILE | type_flag::FILE if path.ends_with(b"/") => {
                self.start_data(size).map(|()| MemberKind::Directory)?
            }
            type_flag::OLD_FILE | type_flag::FILE | type_flag::CONTIGUOUS_FILE => {
                self.file(size, &mut pax)?
            }
            type_flag::GNU_SPARSE_FILE => self.old_sparse_file(header, size)?,
            other => {
                let what =
                    format!("tar members of type '{}' are not supported", other.escape_ascii());
                return Err(BackhandError::Unsupported(what));
            }
        };
        Ok(Member {
            path: path.to_vec(),
            kind,
            xattrs: pax.take_xattrs(),
            mode: (header.number::<u64>(field::MODE)? & 0o7777) as u16,
            uid: pax.uid.map_or_else(|| header.number(field::UID), Ok)?,
            gid: pax.gid.map_or_else(|| header.number(field::GID), Ok)?,
            user: pax.user.unwrap_or_else(|| header.text(field::USER).to_vec()),
            group: pax.group.unwrap_or_else(|| header.text(field::GROUP).to_vec()),
            mtime: pax.mtime.map_or_else(|| header.number(field::MTIME), Ok)?,
        })
    }

    fn file(&mut self, size: u64, pax: &mut PaxFields) -> Result<MemberKind> {
        self.start_data(size)?;
        match (pax.real_size, pax.sparse_version) {
            (None, None) if pax.sparse_map.is_empty() => self.extents(size, &[0, size]),
            (Some(len), None | Some(0)) => self.extents(len, &pax.sparse_map),
            (Some(len), Some(1)) => self.leading_map().and_then(|map| self.extents(len, &map)),
            _ => Err(damaged("a sparse member of an unknown form")),
        }
    }

    fn old_sparse_file(&mut self, header: &TarHeader, size: u64) -> Result<MemberKind> {
        let mut map = Vec::new();
        let mut take = |(fields, continues): (&[u8], bool)| {
            for field in fields.chunks(12).take_while(|field| field[0] != 0) {
                map.push(number(field, "sparse map")?);
            }
            if map.len() as u64 * 8 > MAX_EXTENSION_LEN { Err(too_large()) } else { Ok(continues) }
        };
        let mut continues = take(header.first_extents())?;
        while continues {
            continues = take(self.block()?.further_extents())?;
        }
        self.start_data(size)?;
        self.extents(header.number(field::REAL_SIZE)?, &map)
    }

    /// Format 1.0: a count and that many pairs, a number a line, padded to whole blocks.
    fn leading_map(&mut self) -> Result<Vec<u64>> {
        let mut numbers = Vec::<u64>::new();
        let mut digits = Vec::new();
        for _ in 0..MAX_EXTENSION_LEN / BLOCK_LEN as u64 {
            let mut block = [0; BLOCK_LEN];
            self.read_exact(&mut block).map_err(|_| bad_map())?;
            for byte in block {
                if byte != b'\n' {
                    digits.push(byte);
                    continue;
                }
                numbers.push(decimal(&digits).ok_or_else(bad_map)?);
                digits.clear();
                if numbers[0].checked_mul(2) == Some(numbers.len() as u64 - 1) {
                    return Ok(numbers.split_off(1));
                }
            }
        }
        Err(too_large())
    }

    /// Checks that the map ascends within the file and accounts for exactly the data that follows.
    fn extents(&self, len: u64, map: &[u64]) -> Result<MemberKind> {
        let (pairs, odd) = map.as_chunks();
        let mut end = 0;
        let mut stored = 0;
        for &[offset, extent_len] in pairs {
            let next_end = offset.checked_add(extent_len).filter(|&it| offset >= end && it <= len);
            end = next_end.ok_or_else(bad_map)?;
            stored += extent_len;
        }
        if !odd.is_empty() || stored != self.data_end - self.position {
            return Err(bad_map());
        }
        let extents = pairs.iter().map(|&[offset, len]| SparseExtent { offset, len }).collect();
        Ok(MemberKind::File { len, extents })
    }
}

fn bad_map() -> BackhandError {
    damaged("a bad sparse map")
}

fn too_large() -> BackhandError {
    BackhandError::Unsupported("a tar member has over 16 MiB of extended headers".into())
}
