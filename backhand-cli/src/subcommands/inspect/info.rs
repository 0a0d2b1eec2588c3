//! `backhand info`.

use std::path::PathBuf;
use std::process::ExitCode;

use backhand::inspect::{self, Size};
use backhand::{FileType, Firmware, Image};
use clap::Args;
use serde_json::{Value, json};

use super::text::{self, Colour, Painter, counted};
use super::{conclude, json};
use crate::failure::{Context, Result};
use crate::input::image::{ImageArgs, input_name};
use crate::terminal::{notice, output};

/// Each type with its plural, which is also its key in JSON.
const TYPES: [(FileType, &str); 7] = [
    (FileType::File, "files"),
    (FileType::Dir, "directories"),
    (FileType::Symlink, "symlinks"),
    (FileType::CharDevice, "character devices"),
    (FileType::BlockDevice, "block devices"),
    (FileType::Fifo, "fifos"),
    (FileType::Socket, "sockets"),
];

#[derive(Args)]
pub struct Info {
    /// The image or firmware file, or - for standard input
    image: PathBuf,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    input: ImageArgs,
}

struct Facts {
    image: Image<'static>,
    firmware: Firmware<'static>,
    info: inspect::Info,
}

impl Info {
    pub fn run(&self, program: &str) -> Result<ExitCode> {
        let (image, name) = (self.input.open(program, &self.image)?, input_name(&self.image));
        let (firmware, info) =
            (Firmware::new(&image).context(&name)?, image.info().context(&name)?);
        if info.damaged > 0 {
            let lost = counted(info.damaged, "entry", "entries");
            notice(
                program,
                format_args!("{name}: cannot read {lost}; 'backhand verify' says which"),
            );
        }
        let (facts, mut out) = (Facts { image, firmware, info }, output::stdout());
        let printed = if self.json {
            json::print(&mut out, &facts.json())
        } else {
            text::table(&mut out, "<", &facts.rows())
        };
        conclude(printed, facts.info.damaged > 0)
    }
}

fn bytes(count: u64) -> String {
    let exact = counted(count, "byte", "bytes");
    if count < 1024 { exact } else { format!("{} ({exact})", Size(count)) }
}

fn position(offset: u64) -> String {
    if offset == 0 { "0".into() } else { format!("{offset} ({offset:#x})") }
}

impl Facts {
    /// AVM keeps the size where the time belongs.
    fn created(&self) -> Option<u32> {
        let superblock = self.image.superblock();
        Some(superblock.mod_time).filter(|time| u64::from(*time) != superblock.bytes_used)
    }

    fn rows(&self) -> Vec<Vec<String>> {
        let Self { image, firmware, info } = self;
        let (kind, superblock) = (image.kind(), image.superblock());
        let (order, (major, minor)) =
            (if kind.is_big_endian() { "big" } else { "little" }, kind.version());
        let magic = kind.magic().escape_ascii().to_string();
        let codec = [&[image.compressor().to_string()], &info.compressor_flags[..]].concat();
        let counts = TYPES.map(|(it, many)| (info.count(it), it.name(), many));
        let counts = counts.into_iter().chain([(info.hard_links, "hard link", "hard links")]);
        let counts: Vec<_> = counts
            .filter(|it| it.0 > 0)
            .map(|(count, one, many)| counted(count, one, many))
            .collect();
        let share = match info.content_bytes {
            0 => String::new(),
            plain => {
                format!(", {:.1}% of the content", 100.0 * info.data_bytes as f64 / plain as f64)
            }
        };
        let rows = [
            ("Container", Some(firmware.container().to_string())),
            ("File size", Some(bytes(firmware.size()))),
            ("Offset", Some(position(image.offset()))),
            (
                "Dialect",
                Some(format!("{kind} (version {major}.{minor}, {order} endian, magic {magic})")),
            ),
            ("Compressor", Some(codec.join(" "))),
            ("Block size", Some(bytes(superblock.block_size.into()))),
            ("Created", self.created().map(text::time)),
            ("Entries", Some(counts.join(", "))),
            ("Fragments", Some(superblock.frag_count.to_string())),
            ("Content", Some(bytes(info.content_bytes))),
            ("Filesystem", Some(bytes(superblock.bytes_used))),
            ("  data", Some(bytes(info.data_bytes) + &share)),
            ("  metadata", Some(bytes(info.metadata_bytes))),
            (
                "Room left",
                Some(firmware.room().map_or("no limit: the file can grow".into(), bytes)),
            ),
            ("Overlay at", firmware.overlay_marker().map(position)),
            ("mksquashfs", Some(info.mksquashfs_flags.join(" "))),
        ];
        let painter = Painter::for_stdout();
        let row = |(label, value)| Some(vec![painter.paint(Colour::Bold, label), value?]);
        rows.into_iter().filter_map(row).collect()
    }

    fn json(&self) -> Value {
        let Self { image, firmware, info } = self;
        let (kind, superblock) = (image.kind(), image.superblock());
        let counts = TYPES.map(|(it, many)| (many.replace(' ', "_"), info.count(it)));
        let others = [("hard_links".into(), info.hard_links), ("damaged".into(), info.damaged)];
        let mut object = json::filesystem(image);
        for (key, value) in [
            ("container", json!(firmware.container().id())),
            ("file_size", json!(firmware.size())),
            ("room", json!(firmware.room())),
            ("overlay_marker", json!(firmware.overlay_marker())),
            (
                "version",
                json!(format!("{}.{}", superblock.version_major, superblock.version_minor)),
            ),
            ("big_endian", json!(kind.is_big_endian())),
            ("compressor_flags", json!(info.compressor_flags)),
            ("created", json!(self.created())),
            ("counts", counts.into_iter().chain(others).collect()),
            ("fragments", json!(superblock.frag_count)),
            ("content_bytes", json!(info.content_bytes)),
            ("data_bytes", json!(info.data_bytes)),
            ("metadata_bytes", json!(info.metadata_bytes)),
            ("mksquashfs_flags", json!(info.mksquashfs_flags)),
        ] {
            object[key] = value;
        }
        object
    }
}
