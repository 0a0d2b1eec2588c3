//! The directory trees and path tables: every file, and every field that says where something lies.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::descriptors::{FIRST, TreeDescriptor};
use super::fields::{FieldOrder, NAME, SECTOR, SectorField, both_endian};
use crate::container::fields::{big_endian, damaged};
use crate::error::{BackhandError, Result};
use crate::escape::escape;
use crate::source::Region;

const ATTRIBUTE_SECTORS: usize = 1;
const FIRST_SECTOR: usize = 2;
const DATA_LEN: usize = 10;
const FLAGS: usize = 25;
const INTERLEAVE_GAP: usize = 27;
const NAME_LEN: usize = 32;
const RECORD_NAME: usize = 33;
const IS_DIRECTORY: u8 = 2;
const IS_CONTINUED: u8 = 0x80;
/// A path table's entry has the length of its name, a sector number at 2, and the name from here.
const PATH_ENTRY_NAME: usize = 8;

/// For all directories, path tables and paths together. A distribution's DVD needs a quarter.
const MAX_TABLE_BYTES: u64 = 32 << 20;
const MAX_FILES: usize = 100_000;
/// Further hard links to a file are left out.
const MAX_NAMES: usize = 16;

pub struct IsoFile {
    pub path: Vec<u8>,
    pub range: Range<u64>,
    /// Whether the range is its content: not compressed, interleaved or one of scattered extents.
    pub is_plain: bool,
}

/// One directory record of a file, which a file of 4 GiB or more has several of.
pub struct FileExtent {
    pub first_sector: SectorField,
    pub range: Range<u64>,
    pub is_continued: bool,
}

#[derive(Default)]
pub struct IsoDirectories {
    /// Those with content, in the order in which they lie. Hard links share a range.
    pub files: Vec<IsoFile>,
    /// Of all trees.
    pub extents: Vec<FileExtent>,
    /// The fields that lead to directories, path tables and continuation areas.
    pub table_fields: Vec<SectorField>,
}

/// What Rock Ridge adds to a record.
#[derive(Default)]
struct RockRidge {
    name: Vec<u8>,
    is_compressed: bool,
    /// The record stands for a directory that was moved elsewhere because it lay too deep.
    is_link: bool,
}

struct IsoTreeWalk<'w, 'a> {
    image: &'w Region<'a>,
    found: IsoDirectories,
    visited: HashSet<u64>,
    /// For where each file begins: the tree that names it, and how often.
    named: HashMap<u64, (usize, usize)>,
    table_bytes: u64,
}

impl FileExtent {
    pub fn len_position(&self) -> u64 {
        self.first_sector.position + (DATA_LEN - FIRST_SECTOR) as u64
    }
}

impl IsoDirectories {
    pub fn read(image: &Region<'_>, trees: &[TreeDescriptor]) -> Result<Self> {
        // Linux takes names from Rock Ridge, or else from Joliet.
        let mut ranked = Vec::new();
        for tree in trees {
            let has_rock_ridge =
                image.array(tree.root.target + RECORD_NAME as u64 + 1)? == Some(*b"SP");
            ranked.push(((!has_rock_ridge, !tree.is_joliet), tree));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut walk = IsoTreeWalk {
            image,
            found: Self::default(),
            visited: HashSet::new(),
            named: HashMap::new(),
            table_bytes: 0,
        };
        for (index, (_, tree)) in ranked.into_iter().enumerate() {
            walk.read_path_tables(tree)?;
            walk.read_tree(index, tree)?;
        }
        let mut found = walk.found;
        found.files.sort_by_key(|file| file.range.start);
        let overlaps = |pair: &&[IsoFile]| {
            pair[0].range != pair[1].range && pair[0].range.end > pair[1].range.start
        };
        if let Some([one, other]) = found.files.windows(2).find(overlaps) {
            let [one, other] = [one, other].map(|file| escape(&file.path));
            return Err(damaged(NAME, format!("the extents of {one} and {other} overlap")));
        }
        Ok(found)
    }
}

impl IsoTreeWalk<'_, '_> {
    fn charge(&mut self, len: u64) -> Result<()> {
        self.table_bytes += len;
        if self.table_bytes > MAX_TABLE_BYTES || self.found.files.len() > MAX_FILES {
            return Err(BackhandError::Unsupported(format!(
                "the {NAME} passes the limit of {MAX_FILES} files or {MAX_TABLE_BYTES} bytes of \
                 directories"
            )));
        }
        Ok(())
    }

    fn read_table(&mut self, what: &str, start: u64, len: u64) -> Result<Vec<u8>> {
        if start + len > self.image.len() {
            return Err(damaged(NAME, format!("the {what} at {start} reaches beyond the end")));
        }
        self.charge(len)?;
        Ok(self.image.slice(start..start + len).to_vec()?)
    }

    fn read_path_tables(&mut self, tree: &TreeDescriptor) -> Result<()> {
        for table in &tree.path_tables {
            self.found.table_fields.push(*table);
            let bytes = self.read_table("path table", table.target, tree.path_table_len)?;
            let mut at = 0;
            while let Some(entry) = bytes.get(at..at + PATH_ENTRY_NAME).filter(|it| it[0] > 0) {
                let position = table.target + (at + FIRST_SECTOR) as u64;
                let field =
                    SectorField::parse(&entry[FIRST_SECTOR..], position, table.order, tree.origin);
                self.found.table_fields.push(field?);
                at += PATH_ENTRY_NAME + usize::from(entry[0]).next_multiple_of(2);
            }
        }
        Ok(())
    }

    fn read_tree(&mut self, tree_index: usize, tree: &TreeDescriptor) -> Result<()> {
        self.found.table_fields.push(tree.root);
        let mut pending = vec![(Vec::new(), tree.root.target, tree.root_len)];
        while let Some((directory, start, len)) = pending.pop() {
            if !self.visited.insert(start) {
                continue;
            }
            let listing = self.read_table("directory", start, len)?;
            let mut unfinished: Option<IsoFile> = None;
            let mut at = 0;
            while let Some(&record_len) = listing.get(at) {
                if record_len == 0 {
                    at = (at + 1).next_multiple_of(SECTOR as usize);
                    continue;
                }
                let position = start + at as u64;
                let name_end = |it: &[u8]| RECORD_NAME + usize::from(it[NAME_LEN]);
                let record = (listing.get(at..at + usize::from(record_len)))
                    .filter(|it| it.len() > RECORD_NAME && name_end(it) <= it.len())
                    .ok_or_else(|| {
                        damaged(NAME, format!("the length of the record at {position} is wrong"))
                    })?;
                at += record.len();

                let field = &record[FIRST_SECTOR..];
                let field_position = position + FIRST_SECTOR as u64;
                let first_sector =
                    SectorField::parse(field, field_position, FieldOrder::Both, tree.origin)?;
                let data_start =
                    first_sector.target + u64::from(record[ATTRIBUTE_SECTORS]) * SECTOR;
                let data_len =
                    both_endian(&record[DATA_LEN..], position + DATA_LEN as u64, "size")?;
                let extra_start = name_end(record).next_multiple_of(2).min(record.len());
                let extra = record[extra_start..].to_vec();
                let rock_ridge =
                    self.read_rock_ridge(extra, position + extra_start as u64, tree)?;
                let name = &record[RECORD_NAME..name_end(record)];
                let mut path = directory.clone();
                path.extend(match rock_ridge.name.is_empty() {
                    true => plain_name(name, tree.is_joliet),
                    false => rock_ridge.name,
                });
                self.charge(path.len() as u64)?;

                if record[FLAGS] & IS_DIRECTORY != 0 {
                    self.found.table_fields.push(first_sector);
                    // Those two are `.` and `..`.
                    if !matches!(name, [0 | 1]) {
                        path.push(b'/');
                        pending.push((path, data_start, data_len));
                    }
                    continue;
                }
                let range = data_start..data_start + if rock_ridge.is_link { 0 } else { data_len };
                let is_continued = record[FLAGS] & IS_CONTINUED != 0;
                self.found.extents.push(FileExtent {
                    first_sector,
                    range: range.clone(),
                    is_continued,
                });
                let is_plain = !rock_ridge.is_compressed && record[INTERLEAVE_GAP] == 0;
                let mut file = IsoFile { path, range, is_plain };
                match unfinished.take() {
                    Some(before) if before.range.end == file.range.start => {
                        file.range.start = before.range.start;
                        file.is_plain &= before.is_plain;
                    }
                    Some(before) => {
                        self.add_file(tree_index, IsoFile { is_plain: false, ..before })?;
                        file.is_plain = false;
                    }
                    None => {}
                }
                if is_continued {
                    unfinished = Some(file);
                } else {
                    self.add_file(tree_index, file)?;
                }
            }
        }
        Ok(())
    }

    fn add_file(&mut self, tree_index: usize, file: IsoFile) -> Result<()> {
        if file.range.is_empty() {
            return Ok(());
        }
        if file.range.start <= FIRST || file.range.end > self.image.len() {
            let path = escape(&file.path);
            return Err(damaged(NAME, format!("the extent of {path} lies outside the volume")));
        }
        let (naming_tree, count) = self.named.entry(file.range.start).or_insert((tree_index, 0));
        if *naming_tree == tree_index && *count < MAX_NAMES {
            *count += 1;
            self.found.files.push(file);
        }
        Ok(())
    }

    /// Reads the entries in `area`, which stands at `position`, and in the areas that continue it.
    /// Each has two letters, its length and a version.
    fn read_rock_ridge(
        &mut self,
        area: Vec<u8>,
        position: u64,
        tree: &TreeDescriptor,
    ) -> Result<RockRidge> {
        let mut found = RockRidge::default();
        let mut next = Some((area, position));
        while let Some((area, position)) = next.take() {
            let mut at = 0;
            while let Some(&[_, _, len @ 4..=u8::MAX]) = area[at..].first_chunk()
                && let Some(entry) = area.get(at..at + usize::from(len))
            {
                let (head, body) = entry.split_at(4);
                let body_position = position + at as u64 + 4;
                let field =
                    || SectorField::parse(body, body_position, FieldOrder::Both, tree.origin);
                match (&head[..2], body.len()) {
                    (b"NM", 1..) => found.name.extend(&body[1..]),
                    (b"ZF", _) => found.is_compressed = true,
                    (b"CL" | b"PL", 8..) => {
                        found.is_link = true;
                        self.found.table_fields.push(field()?);
                    }
                    (b"CE", 24..) => {
                        let field = field()?;
                        self.found.table_fields.push(field);
                        let start = field.target + big_endian(&body[12..16]);
                        let len = big_endian(&body[20..24]);
                        next = Some((self.read_table("continuation area", start, len)?, start));
                    }
                    (b"ST", _) => break,
                    _ => {}
                }
                at += entry.len();
            }
        }
        Ok(found)
    }
}

/// A record's own name as Linux shows it: without its version, and in lower case unless it is Joliet's.
fn plain_name(stored: &[u8], is_joliet: bool) -> Vec<u8> {
    let mut name = if is_joliet {
        let units: Vec<_> = stored.chunks_exact(2).map(|unit| big_endian(unit) as u16).collect();
        String::from_utf16_lossy(&units).into_bytes()
    } else {
        stored.to_ascii_lowercase()
    };
    name.truncate(memchr::memrchr(b';', &name).unwrap_or(name.len()));
    name.pop_if(|last| *last == b'.');
    name
}
