//! What the tests of disks, ISOs and sealed images share.

use backhand::Checksum;

use super::support::*;

pub fn le(value: usize) -> [u8; 4] {
    (value as u32).to_le_bytes()
}

pub fn le64(value: usize) -> [u8; 8] {
    (value as u64).to_le_bytes()
}

/// Writes a table into the sector at `position`. Each entry is a type, a start and a length in bytes.
pub fn put_mbr(disk: &mut [u8], position: usize, entries: &[(u8, usize, usize)]) {
    for (index, (kind, start, len)) in entries.iter().enumerate() {
        let entry = join(&[&[0, 0, 0, 0, *kind, 0, 0, 0], &le(start / 512), &le(len / 512)]);
        put(disk, position + 446 + 16 * index, &entry);
    }
    put(disk, position + 510, &[0x55, 0xaa]);
}

/// Writes both copies of a table with 128 entries. Each partition is a label, a start and a length.
pub fn put_gpt(disk: &mut [u8], sector: usize, partitions: &[(&str, usize, usize)]) {
    let mut table = vec![0; 16 << 10];
    for (index, (label, start, len)) in partitions.iter().enumerate() {
        let label: Vec<_> = label.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let sectors = [le64(start / sector), le64((start + len) / sector - 1)].concat();
        put(&mut table, 128 * index, &join(&[&[7; 32], &sectors, &[0; 8], &label]));
    }
    let last = disk.len() / sector - 1;
    let backup_table = last - table.len() / sector;
    for (own, other, table_sector) in [(1, last, 2), (last, 1, backup_table)] {
        let usable = [le64(2 + table.len() / sector), le64(backup_table - 1)].concat();
        let mut header = join(&[b"EFI PART\0\0\x01\0", &le(92), &[0; 8], &le64(own), &le64(other)]);
        header.extend(join(&[&usable, &[9; 16], &le64(table_sector), &le(128), &le(128)]));
        header.extend(crc32fast::hash(&table).to_le_bytes());
        let crc = crc32fast::hash(&header);
        put(&mut header, 16, &crc.to_le_bytes());
        put(disk, own * sector, &header);
        put(disk, table_sector * sector, &table);
    }
    put_mbr(disk, 0, &[(0xee, 512, last * 512)]);
}

/// Why `file`, which can still be read, cannot be edited.
pub fn refusal(file: &[u8]) -> String {
    wrap(&open(file), &filesystem("xz.sqfs")).unwrap_err().to_string()
}

/// The checksums of `file` that are wrong.
pub fn wrong(file: &[u8]) -> Vec<String> {
    let checksums = open(file).checksums().unwrap();
    checksums.iter().filter(|it| !it.is_valid()).map(Checksum::to_string).collect()
}

/// `filesystem` with unused bytes at its end, which its superblock counts.
pub fn stretched(filesystem: &[u8], len: usize) -> Vec<u8> {
    let mut stretched = pad(filesystem.to_vec(), len, 1);
    put(&mut stretched, 40, &le64(len));
    stretched
}
