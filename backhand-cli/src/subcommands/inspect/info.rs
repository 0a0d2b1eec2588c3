//! `backhand info`.

use std::path::PathBuf;
use std::process::ExitCode;

use backhand::inspect::{Overview, Size};
use backhand::kind::Kind;
use backhand::text::escape;
use backhand::{Container, FileType};
use clap::Args;

use super::colour::{BOLD, paint};
use super::status::conclude;
use super::text::{self, counted};
use super::{json, layers};
use crate::failure::{Context, Result};
use crate::input::image::{ImageArgs, input_name};
use crate::terminal::{notice, output};

/// Each type with its plural.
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

impl Info {
    pub fn run(&self, program: &str) -> Result<ExitCode> {
        let image = self.input.open(program, &self.image)?;
        let name = input_name(&self.image);
        let overview = image.overview().context(&name)?;
        let info = &overview.info;
        if info.damaged > 0 {
            let lost = counted(info.damaged, "entry", "entries");
            notice(
                program,
                format_args!("{name}: cannot read {lost}; 'backhand verify' says which"),
            );
        }
        let mut out = output::stdout();
        let printed = if self.json {
            json::print(&mut out, &overview)
        } else {
            text::table(&mut out, "<", &rows(&overview, &image.kind()))
        };
        conclude(printed, info.damaged > 0)
    }
}

fn bytes(count: u64) -> String {
    let exact = counted(count, "byte", "bytes");
    if count < 1024 { exact } else { format!("{} ({exact})", Size(count)) }
}

fn position(offset: u64) -> String {
    if offset == 0 { "0".into() } else { format!("{offset} ({offset:#x})") }
}

fn rows(overview: &Overview, kind: &Kind) -> Vec<Vec<String>> {
    let Overview { filesystem, info, whereabouts, .. } = overview;
    let is_named = whereabouts.layers.iter().any(|it| it.layer.payload_name.is_some());
    let known = whereabouts.layers.iter().filter(|it| it.layer.id != Container::Unknown.id());
    let known: Vec<_> = known.map(|it| it.layer.name).collect();
    let container =
        if known.is_empty() { overview.container.to_string() } else { known.join(" > ") };
    let layers = if known.is_empty() { Vec::new() } else { layers::rows(&whereabouts.layers) };
    let order = if overview.big_endian { "big" } else { "little" };
    let (major, minor) = kind.version();
    let magic = kind.magic().escape_ascii().to_string();
    let codec = [&[filesystem.compressor.to_string()], &info.compressor_flags[..]].concat();
    let counts = TYPES.map(|(it, many)| (info.count(it), it.name(), many));
    let counts = counts.into_iter().chain([(info.hard_links, "hard link", "hard links")]);
    let counts: Vec<_> =
        counts.filter(|it| it.0 > 0).map(|(count, one, many)| counted(count, one, many)).collect();
    let share = match info.content_bytes {
        0 => String::new(),
        plain => {
            format!(", {:.1}% of the content", 100.0 * info.data_bytes as f64 / plain as f64)
        }
    };
    let rows = [
        ("File size", Some(bytes(overview.file_size))),
        ("Offset", (!whereabouts.decoded).then(|| position(filesystem.offset))),
        ("Select", is_named.then(|| escape(whereabouts.selector.as_bytes()))),
        (
            "Dialect",
            Some(format!("{kind} (version {major}.{minor}, {order} endian, magic {magic})")),
        ),
        ("Compressor", Some(codec.join(" "))),
        ("Block size", Some(bytes(filesystem.block_size.into()))),
        ("Created", overview.created.map(text::time)),
        ("Entries", Some(counts.join(", "))),
        ("Fragments", Some(overview.fragments.to_string())),
        ("Content", Some(bytes(info.content_bytes))),
        ("Filesystem", Some(bytes(filesystem.size))),
        ("  data", Some(bytes(info.data_bytes) + &share)),
        ("  metadata", Some(bytes(info.metadata_bytes))),
        ("Room left", Some(whereabouts.room.map_or("no limit: the file can grow".into(), bytes))),
        ("Overlay at", overview.overlay_marker.map(position)),
        ("mksquashfs", Some(info.mksquashfs_flags.join(" "))),
    ];

    let row = |(label, value)| Some(vec![paint(BOLD, label), value?]);
    let layers = layers.into_iter().map(|(label, value)| vec![paint(BOLD, &label), value]);
    let head = row(("Container", Some(container))).into_iter().chain(layers);
    head.chain(rows.into_iter().filter_map(row)).collect()
}
