//! The volume descriptors, a sector each from sector 16 on. Each of types 1 and 2 has a directory tree.

use super::fields::{FieldOrder, NAME, SECTOR, SectorField};
use crate::container::fields::{damaged, little_endian};
use crate::error::{BackhandError, Result};
use crate::source::Region;

pub const FIRST: u64 = 16 * SECTOR;
const MAGIC: [u8; 5] = *b"CD001";
const BOOT_RECORD: u8 = 0;
const PRIMARY: u8 = 1;
const SUPPLEMENTARY: u8 = 2;
const TERMINATOR: u8 = 255;
const MAX_DESCRIPTORS: u64 = 32;

const BOOT_SYSTEM: usize = 7;
const BOOT_CATALOG: usize = 71;
const VOLUME_LEN: usize = 80;
const ESCAPE_SEQUENCES: usize = 88;
const BLOCK_LEN: usize = 128;
const PATH_TABLE_LEN: usize = 132;
const PATH_TABLES: [(usize, FieldOrder); 4] = [
    (140, FieldOrder::Little),
    (144, FieldOrder::Little),
    (148, FieldOrder::Big),
    (152, FieldOrder::Big),
];
const ROOT_SECTOR: usize = 158;
const ROOT_LEN: usize = 166;

/// Where xorriso begins the first session of an image that it can add sessions to.
const FIRST_SESSION: u64 = 32 * SECTOR;

pub struct TreeDescriptor {
    /// Where its sector numbers count from.
    pub origin: u64,
    pub is_joliet: bool,
    pub volume_len: SectorField,
    pub root: SectorField,
    pub root_len: u64,
    pub path_tables: Vec<SectorField>,
    pub path_table_len: u64,
}

#[derive(Default)]
pub struct VolumeDescriptors {
    pub trees: Vec<TreeDescriptor>,
    pub boot_catalogs: Vec<SectorField>,
    /// A second account of where the files lie, which is not renewed.
    pub foreign_table: Option<&'static str>,
    /// Whether xorriso has recorded MD5 sums of the session and its files.
    pub has_session_md5: bool,
}

/// Whether a set of descriptors stands where it would in a volume that begins at `start`.
pub fn begins_at(image: &Region<'_>, start: u64) -> Result<bool> {
    Ok(image.array(start.saturating_add(FIRST + 1))? == Some(MAGIC))
}

impl VolumeDescriptors {
    /// Those of the image, and the further sets that describe the same files: for a partition that
    /// begins at one of `partition_starts`, and for a session.
    pub fn read(image: &Region<'_>, partition_starts: &[u64]) -> Result<Self> {
        let mut all = Self::default();
        all.read_set(image, 0, 0)?;
        let root = all.trees.first().map(|tree| tree.root.target);
        let root = root.ok_or_else(|| damaged(NAME, "the primary volume descriptor is missing"))?;
        let mut starts = [partition_starts, &[FIRST, FIRST_SESSION]].concat();
        starts.sort_unstable();
        starts.dedup();
        // A volume behind the root directory is a file or a partition with files of its own.
        for start in
            starts.into_iter().filter(|it| (FIRST..root.saturating_sub(FIRST)).contains(it))
        {
            if begins_at(image, start)? && image.array(start + FIRST)? == Some([PRIMARY]) {
                let is_session = !partition_starts.contains(&start) && start == FIRST_SESSION;
                let own_root = image.array(start + FIRST + ROOT_SECTOR as u64)?;
                let own_root = own_root.map(|it| u64::from(u32::from_le_bytes(it)) * SECTOR);
                // The first of several sessions has an older tree, which no longer counts.
                if !is_session || own_root == Some(root) {
                    all.read_set(image, start, if is_session { 0 } else { start })?;
                }
            }
        }
        Ok(all)
    }

    fn read_set(&mut self, image: &Region<'_>, start: u64, origin: u64) -> Result<()> {
        for position in (0..MAX_DESCRIPTORS).map(|index| start + FIRST + index * SECTOR) {
            let bytes: [u8; SECTOR as usize] = (image.array(position)?)
                .ok_or_else(|| damaged(NAME, "the volume descriptors are cut short"))?;
            if !bytes[1..].starts_with(&MAGIC) {
                break;
            }
            let field = |at: usize, order, origin| {
                SectorField::parse(&bytes[at..], position + at as u64, order, origin)
            };
            match bytes[0] {
                TERMINATOR => return self.look_behind(image, position + SECTOR),
                BOOT_RECORD if bytes[BOOT_SYSTEM..].starts_with(b"EL TORITO") => {
                    // It counts from the start of the disc, also in a partition's descriptors.
                    self.boot_catalogs.push(field(BOOT_CATALOG, FieldOrder::Little, 0)?);
                }
                PRIMARY | SUPPLEMENTARY => {
                    let block_len = little_endian(&bytes[BLOCK_LEN..][..2]);
                    if block_len != SECTOR {
                        return Err(BackhandError::Unsupported(format!(
                            "the {NAME} has a logical block size of {block_len}, not {SECTOR}"
                        )));
                    }
                    let mut path_tables = Vec::new();
                    for (at, order) in PATH_TABLES {
                        path_tables
                            .extend(Some(field(at, order, origin)?).filter(|it| it.value > 0));
                    }
                    self.trees.push(TreeDescriptor {
                        origin,
                        is_joliet: bytes[0] == SUPPLEMENTARY
                            && bytes[ESCAPE_SEQUENCES..].starts_with(b"%/"),
                        volume_len: field(VOLUME_LEN, FieldOrder::Both, start)?,
                        root: field(ROOT_SECTOR, FieldOrder::Both, origin)?,
                        root_len: little_endian(&bytes[ROOT_LEN..][..4]),
                        path_table_len: little_endian(&bytes[PATH_TABLE_LEN..][..4]),
                        path_tables,
                    });
                }
                _ => self.foreign_table = Some("an unknown volume descriptor"),
            }
        }
        Err(damaged(NAME, "the volume descriptors have no terminator"))
    }

    /// Notes what other programs put behind the terminator.
    fn look_behind(&mut self, image: &Region<'_>, position: u64) -> Result<()> {
        let sectors = image.slice(position..).slice(..4 * SECTOR).to_vec()?;
        for sector in sectors.chunks_exact(SECTOR as usize) {
            if sector[1..].starts_with(b"BEA01") || sector[1..].starts_with(b"NSR0") {
                self.foreign_table = Some("UDF");
            }
            self.has_session_md5 |= sector.starts_with(b"libisofs_");
        }
        Ok(())
    }

    pub fn volume_end(&self) -> u64 {
        self.trees.iter().map(|tree| tree.volume_len.target).max().unwrap_or(0)
    }
}
