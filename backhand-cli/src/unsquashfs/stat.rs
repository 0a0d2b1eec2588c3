//! `-stat`. Scripts parse these lines, so they are those of squashfs-tools to the byte.

use std::io::IsTerminal;

use backhand::compression::{CompressionOptions, Gzip, Lzo, Xz};
use backhand::text::escape_path;
use backhand::{Image, Layout, SuperBlock};

use super::line::{civil_time, time_zone};
use super::options::Options;
use crate::failure::Result;

// The superblock's flags that `Layout` does not report bit for bit.
const CHECK_BYTES: u16 = 0x4;
const EXPORTABLE: u16 = 0x80;
const NO_XATTRS: u16 = 0x200;

/// OpenWrt's xz options are longer, and squashfs-tools prints no lines for them.
const STANDARD_XZ_OPTIONS_LEN: usize = 8;

pub fn describe(image: &Image<'_>, options: &Options) -> Result<Vec<u8>> {
    let superblock = image.superblock();
    let major = superblock.version_major;
    let minor = superblock.version_minor;
    let order = match (image.kind().is_big_endian(), major) {
        (true, _) => "big endian ",
        (false, ..4) => "little endian ",
        (false, _) => "",
    };
    let time = civil_time(&time_zone(options), superblock.mod_time);
    let bytes = superblock.bytes_used;
    let kibibytes = superblock.bytes_used as f64 / 1024.0;
    let mebibytes = kibibytes / 1024.0;
    let mut lines = vec![
        format!("Creation or last append time {}", time.strftime("%a %b %e %H:%M:%S %Y")),
        format!("Filesystem size {bytes} bytes ({kibibytes:.2} Kbytes / {mebibytes:.2} Mbytes)"),
    ];
    if major == 4 {
        lines.push(format!("Compression {}", image.compressor()));
        lines.extend(compression_options(image)?.iter().map(|line| format!("\t{line}")));
    }
    lines.push(format!("Block size {}", superblock.block_size));
    lines.extend(flags(superblock));
    lines.extend(counts(image)?.iter().map(|(what, count)| format!("Number of {what} {count}")));

    let heading = format!("Found a valid {order}SQUASHFS {major}:{minor} superblock on ");
    let escaped = std::io::stdout().is_terminal().then(|| escape_path(&options.image));
    let name =
        escaped.as_ref().map_or(options.image.as_os_str().as_encoded_bytes(), String::as_bytes);
    Ok([heading.as_bytes(), name, b".\n", lines.join("\n").as_bytes(), b"\n"].concat())
}

fn flags(superblock: &SuperBlock) -> Vec<String> {
    let layout = Layout::of(superblock);
    let major = superblock.version_major;
    let has = |flag| superblock.flags & flag != 0;
    let not = |holds| if holds { "" } else { "not " };
    let un = |holds| if holds { "" } else { "un" };
    let mut lines = vec![
        format!("Filesystem is {}exportable via NFS", not(has(EXPORTABLE))),
        format!("Inodes are {}compressed", un(layout.compress_inodes)),
        format!("Data is {}compressed", un(layout.compress_data)),
    ];
    if major == 4 {
        let is_compressed = layout.compress_inodes && layout.compress_ids;
        lines.push(format!("Uids/Gids (Id table) are {}compressed", un(is_compressed)));
    }
    if major > 1 && !layout.fragments {
        lines.push("Fragments are not stored".into());
    } else if major > 1 {
        lines.push(format!("Fragments are {}compressed", un(layout.compress_fragments)));
        lines.push(match major {
            4 => format!("Tailends are {}packed into fragments", not(layout.tail_ends)),
            _ => format!("Always-use-fragments option is {}specified", not(layout.tail_ends)),
        });
    }
    lines.push(match major {
        4 if has(NO_XATTRS) => "Xattrs are not stored".into(),
        4 => format!("Xattrs are {}compressed", un(layout.compress_xattrs)),
        _ => format!("Check data is {}present in the filesystem", not(has(CHECK_BYTES))),
    });
    // Version 1 always removed duplicates, and has no flag for it.
    lines.push(format!("Duplicates are {}removed", not(major == 1 || layout.deduplicate)));
    lines
}

fn counts(image: &Image<'_>) -> Result<Vec<(&'static str, u32)>> {
    let superblock = image.superblock();
    let inodes = ("inodes", superblock.inode_count);
    let ids = superblock.id_count.into();
    let fragments = ("fragments", superblock.frag_count);
    let gids = superblock.gid_count.into();
    Ok(match superblock.version_major {
        1 => vec![inodes, ("uids", ids), ("gids", gids)],
        2 | 3 => vec![fragments, inodes, ("uids", ids), ("gids", gids)],
        _ if superblock.flags & NO_XATTRS != 0 => vec![fragments, inodes, ("ids", ids)],
        _ => vec![fragments, inodes, ("ids", ids), ("xattr ids", image.xattr_set_count()?)],
    })
}

fn compression_options(image: &Image<'_>) -> Result<Vec<String>> {
    let Some(stored) = image.compression_option_bytes()? else { return Ok(Vec::new()) };
    let chosen = |names: &[&str], bits: u32| {
        let set = names.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0);
        set.map(|(_, name)| *name).collect::<Vec<_>>().join(", ")
    };
    Ok(match image.compression_options()? {
        CompressionOptions::Gzip(gzip) => vec![
            format!("compression-level {}", gzip.compression_level),
            format!("window-size {}", gzip.window_size),
            format!(
                "Strategies selected: {}",
                chosen(Gzip::STRATEGIES, gzip.strategies.max(1).into())
            ),
        ],
        CompressionOptions::Xz(xz) if stored.len() == STANDARD_XZ_OPTIONS_LEN => vec![
            format!(
                "Dictionary size {}",
                xz.lzma.dictionary_size.unwrap_or(image.superblock().block_size)
            ),
            match xz.filters {
                0 => "No filters specified".into(),
                filters => format!("Filters selected: {}", chosen(Xz::FILTERS, filters)),
            },
        ],
        CompressionOptions::Lzo(Lzo { algorithm, compression_level: level }) => {
            let name = Lzo::ALGORITHMS.get(algorithm as usize).unwrap_or(&"unknown");
            let level = (level > 0).then(|| format!("compression level {level}"));
            std::iter::once(format!("algorithm {name}")).chain(level).collect()
        }
        CompressionOptions::Lz4(lz4) if lz4.high_compression => {
            vec!["High Compression option specified (-Xhc)".into()]
        }
        CompressionOptions::Zstd(zstd) => {
            vec![format!("compression-level {}", zstd.compression_level)]
        }
        _ => Vec::new(),
    })
}
