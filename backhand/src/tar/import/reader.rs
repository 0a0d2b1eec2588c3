//! A stream of bytes as a series of members.

use std::io::{self, BufRead, Read};

use super::header::{BLOCK_LEN, Header, damaged, number, until_nul};
use super::pax::{Extensions, decimal};
use crate::error::{BackhandError, Result};
use crate::model::{Device, Xattr};
use crate::tree::is_zero;

/// Bounds what the records, long names and sparse map of one member may take in memory.
const MAX_EXTENSION_LEN: u64 = 16 << 20;

pub(super) struct Member {
    pub path: Vec<u8>,
    pub kind: Kind,
    pub mode: u16,
    pub uid: u64,
    pub gid: u64,
    pub user: Vec<u8>,
    pub group: Vec<u8>,
    pub mtime: i64,
    pub xattrs: Vec<Xattr>,
}

pub(super) enum Kind {
    /// The extents ascend, and their bytes are what [`Reader`] yields next.
    File {
        len: u64,
        extents: Vec<Extent>,
    },
    HardLink(Vec<u8>),
    Symlink(Vec<u8>),
    CharDevice(Device),
    BlockDevice(Device),
    Directory,
    Fifo,
}

pub(super) struct Extent {
    pub offset: u64,
    pub len: u64,
}

/// Reads as the data of the current member.
pub(super) struct Reader<R> {
    input: R,
    position: u64,
    /// Where the current member's data ends.
    data_end: u64,
    globals: Extensions,
    ignore_zeros: bool,
}

fn truncated() -> BackhandError {
    BackhandError::invalid("the tar archive is truncated")
}

impl<R: BufRead> Read for Reader<R> {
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

impl<R: BufRead> Reader<R> {
    pub fn new(input: R, ignore_zeros: bool) -> Self {
        Self { input, position: 0, data_end: 0, globals: Extensions::default(), ignore_zeros }
    }

    pub fn next_member(&mut self) -> Result<Option<Member>> {
        let mut extensions = self.globals.clone();
        let (mut budget, mut is_announced) = (MAX_EXTENSION_LEN, false);
        while let Some(header) = self.next_header()? {
            let flag = header.type_flag();
            if !b"xXgLKV".contains(&flag) {
                let path = extensions.sparse_path.take().or(extensions.path.take());
                let path = path.unwrap_or_else(|| header.path());
                let member = self.member(&header, &path, extensions);
                return member.map(Some).map_err(|error| error.for_entry(&path));
            }
            budget = budget.checked_sub(header.size()?).ok_or_else(too_large)?;
            self.start_data(header.size()?)?;
            let mut data = Vec::new();
            self.read_to_end(&mut data)?;
            is_announced |= !b"gV".contains(&flag);
            match flag {
                b'L' => extensions.path = Some(until_nul(&data).to_vec()),
                b'K' => extensions.link = Some(until_nul(&data).to_vec()),
                b'g' => self.globals.read(&data).and_then(|()| extensions.read(&data))?,
                b'V' => {}
                _ => extensions.read(&data)?,
            }
        }
        if is_announced { Err(truncated()) } else { Ok(None) }
    }

    /// Passes over what is left of the current member's data.
    fn skip_data(&mut self) -> Result<()> {
        self.data_end = self.data_end.next_multiple_of(BLOCK_LEN as u64);
        while self.position < self.data_end {
            let available = match self.input.fill_buf() {
                Ok([]) => return Err(truncated()),
                Ok(bytes) => bytes.len() as u64,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => 0,
                Err(error) => return Err(error.into()),
            };
            let len = available.min(self.data_end - self.position);
            self.input.consume(len as usize);
            self.position += len;
        }
        Ok(())
    }

    /// Reads to the end, so that a writer is not cut off and a decompressor checks its checksum.
    /// Tells whether anything but zeros was there.
    pub fn drain(mut self) -> Result<bool> {
        let (mut rest, mut has_data) = (Vec::new(), false);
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

    fn block(&mut self) -> Result<Header> {
        self.start_data(BLOCK_LEN as u64)?;
        let mut block = [0; BLOCK_LEN];
        self.read_exact(&mut block)?;
        Ok(Header(block))
    }

    /// An archive that stops without a block of zeros may have lost members, so that is an error.
    fn next_header(&mut self) -> Result<Option<Header>> {
        self.skip_data()?;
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

    fn member(&mut self, header: &Header, path: &[u8], mut pax: Extensions) -> Result<Member> {
        let size = pax.size.map_or_else(|| header.size(), Ok)?;
        let link = pax.link.take().unwrap_or_else(|| header.link().to_vec());
        let device = || {
            let major = pax.major.map_or_else(|| header.major(), Ok)?;
            Device::new(major, pax.minor.map_or_else(|| header.minor(), Ok)?)
        };
        let kind = match header.type_flag() {
            b'1' => Kind::HardLink(link),
            b'2' => Kind::Symlink(link),
            b'3' => Kind::CharDevice(device()?),
            b'4' => Kind::BlockDevice(device()?),
            b'5' => Kind::Directory,
            b'6' => Kind::Fifo,
            // GNU's incremental archives list a directory's names as its data.
            b'D' => self.start_data(size).map(|()| Kind::Directory)?,
            0 | b'0' if path.ends_with(b"/") => self.start_data(size).map(|()| Kind::Directory)?,
            0 | b'0' | b'7' => self.file(size, &mut pax)?,
            b'S' => self.old_sparse_file(header, size)?,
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
            mode: header.mode()?,
            uid: pax.uid.map_or_else(|| header.uid(), Ok)?,
            gid: pax.gid.map_or_else(|| header.gid(), Ok)?,
            user: pax.user.unwrap_or_else(|| header.user().to_vec()),
            group: pax.group.unwrap_or_else(|| header.group().to_vec()),
            mtime: pax.mtime.map_or_else(|| header.mtime(), Ok)?,
        })
    }

    fn file(&mut self, size: u64, pax: &mut Extensions) -> Result<Kind> {
        self.start_data(size)?;
        match (pax.real_size, pax.sparse_version) {
            (None, None) if pax.sparse_map.is_empty() => self.extents(size, &[0, size]),
            (Some(len), None | Some(0)) => self.extents(len, &pax.sparse_map),
            (Some(len), Some(1)) => self.leading_map().and_then(|map| self.extents(len, &map)),
            _ => Err(damaged("a sparse member of an unknown form")),
        }
    }

    fn old_sparse_file(&mut self, header: &Header, size: u64) -> Result<Kind> {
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
        self.extents(header.real_size()?, &map)
    }

    /// Format 1.0: a count and that many pairs, a number a line, padded to whole blocks.
    fn leading_map(&mut self) -> Result<Vec<u64>> {
        let (mut numbers, mut digits) = (Vec::<u64>::new(), Vec::new());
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
    fn extents(&self, len: u64, map: &[u64]) -> Result<Kind> {
        let (pairs, odd) = map.as_chunks();
        let (mut end, mut stored) = (0, 0);
        for &[offset, extent_len] in pairs {
            let next_end = offset.checked_add(extent_len).filter(|&it| offset >= end && it <= len);
            end = next_end.ok_or_else(bad_map)?;
            stored += extent_len;
        }
        if !odd.is_empty() || stored != self.data_end - self.position {
            return Err(bad_map());
        }
        let extents = pairs.iter().map(|&[offset, len]| Extent { offset, len }).collect();
        Ok(Kind::File { len, extents })
    }
}

fn bad_map() -> BackhandError {
    damaged("a bad sparse map")
}

fn too_large() -> BackhandError {
    BackhandError::Unsupported("a tar member has over 16 MiB of extended headers".into())
}
