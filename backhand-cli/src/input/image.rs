//! Opening the image that a command line names.

use std::io::{self, IsTerminal, Seek};
use std::path::Path;
use std::sync::Arc;

use backhand::kind::Kind;
use backhand::text::{escape, escape_path, parse_size};
use backhand::{BackhandError, Image, InputFile, Limits, OpenOptions, ReadAt};
use clap::Args;

use crate::failure::{Context, Result};
use crate::terminal::notice;
use crate::{host, interrupt};

/// How many further filesystems a notice names.
const OFFSETS_SHOWN: usize = 8;
/// With more than this behind a filesystem at offset 0, as on a disk, no other is looked for.
const MAX_REST_SEARCHED: u64 = 256 << 20;

/// Where the filesystem lies, its dialect, and what it may cost.
#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Reading the image")]
pub struct ImageArgs {
    /// Use the filesystem at exactly this offset instead of searching
    #[arg(long, value_name = "BYTES", value_parser = parse_size)]
    pub offset: Option<u64>,

    /// Use the filesystem in the partition, volume or member of this name
    #[arg(long, value_name = "NAME", conflicts_with = "offset")]
    pub select: Option<String>,

    /// Insist on a dialect, such as le_v4_0 or be_v3_0_lzma0, instead of detecting it
    #[arg(long)]
    pub kind: Option<Kind>,

    #[command(flatten)]
    pub limits: LimitArgs,

    /// Whether a filesystem that is cut short opens.
    #[arg(skip)]
    pub salvage: bool,

    /// Set by a server, which lives long enough to see harmless changes to the file's status.
    #[arg(skip)]
    pub server_cache_size: Option<usize>,
}

#[derive(Args, Clone, Debug, Default)]
pub struct LimitArgs {
    /// Set max-depth, max-entries, max-metadata or max-output, as in max-output=4G
    #[arg(long = "limit", value_name = "NAME=VALUE")]
    pub settings: Vec<LimitSetting>,

    /// Lift the limits that --limit does not set, for an image that you trust
    #[arg(long)]
    pub no_limits: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct LimitSetting {
    set: fn(&mut Limits, u64),
    value: u64,
}

impl std::str::FromStr for LimitSetting {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (name, value) = text.split_once('=').ok_or("write it as in max-output=4G")?;
        let set: fn(&mut Limits, u64) = match name.trim_start_matches("max-") {
            "depth" => |limits, value| limits.max_depth = value,
            "entries" => |limits, value| limits.max_entries = value,
            "metadata" => |limits, value| limits.max_metadata_bytes = Some(value),
            "output" => |limits, value| limits.max_output_bytes = Some(value),
            _ => {
                let known = "max-depth, max-entries, max-metadata or max-output";
                return Err(format!("'{name}' is not a limit: choose {known}"));
            }
        };
        Ok(Self { set, value: parse_size(value).map_err(|error| error.to_string())? })
    }
}

impl LimitArgs {
    pub fn to_limits(&self) -> Limits {
        let mut limits = if self.no_limits { Limits::UNLIMITED } else { Limits::default() };
        self.settings.iter().for_each(|setting| (setting.set)(&mut limits, setting.value));
        limits
    }
}

impl ImageArgs {
    pub fn open_options(&self) -> OpenOptions {
        let options = OpenOptions::new().limits(self.limits.to_limits()).salvage(self.salvage);
        let options = options.cancellation(interrupt::cancellation());
        let options = self.offset.into_iter().fold(options, OpenOptions::offset);
        let options = self.server_cache_size.into_iter().fold(options, OpenOptions::cache_size);
        let options = self.select.iter().fold(options, OpenOptions::select);
        self.kind.clone().into_iter().fold(options, OpenOptions::kind)
    }

    /// Opens `path`, or standard input for `-`, and says on standard error what the search and the
    /// detection of the dialect had to decide.
    pub fn open(&self, program: &str, path: &Path) -> Result<Image<'static>> {
        let name = input_name(path);
        let say = |message: String| notice(program, format_args!("{name}: {message}"));
        let input = open_watched(path, self.server_cache_size.is_none())?;
        let image = self.find(input, say).context(&name)?;
        self.doubt(&image, "--kind").into_iter().for_each(say);
        Ok(image)
    }

    /// As [`open`](Self::open), but never chooses among several filesystems.
    pub fn open_only(&self, program: &str, path: &Path, kind_flag: &str) -> Result<Image<'static>> {
        let name = input_name(path);
        let image = self.open_options().open_only(open_input(path)?).context(&name)?;
        if let Some(doubt) = self.doubt(&image, kind_flag) {
            notice(program, format_args!("{name}: {doubt}"));
        }
        Ok(image)
    }

    /// What the detection of the dialect left open, if anything.
    pub fn doubt(&self, image: &Image<'_>, kind_flag: &str) -> Option<String> {
        let doubt = self.kind.is_none().then(|| image.ambiguity()).flatten();
        doubt.map(|doubt| format!("{doubt} ({kind_flag} names the dialect)"))
    }

    fn find(&self, file: Arc<InputFile>, say: impl Fn(String)) -> Result<Image<'static>> {
        let options = self.open_options();
        if self.offset.is_none() && self.select.is_none() {
            let mut scan = options.scan(Arc::clone(&file));
            if let Some(image) = scan.next().transpose()? {
                // No offset leads to a decoded one, so nobody can count on getting the first.
                if image.is_decoded() {
                    let is_alone = scan.next().is_none() && scan.damaged().is_empty();
                    return Ok(if is_alone { image } else { options.open_only(file)? });
                }
                for (offset, why) in scan.damaged() {
                    say(format!("passing over what lies at offset {offset}: {why}"));
                }
                let offset = image.offset();
                let len = image.superblock().bytes_used;
                let is_searched =
                    offset > 0 || file.size()?.saturating_sub(len) <= MAX_REST_SEARCHED;
                let others = is_searched.then(|| more(scan)).flatten();
                if offset > 0 || others.is_some() {
                    let others = others.as_deref().unwrap_or(", the only one");
                    say(format!("using the filesystem at offset {offset}{others}"));
                }
                return Ok(image);
            }
        }
        // After a search that found nothing, this gives the best explanation.
        Ok(options.open_source(file)?)
    }
}

fn more(scan: backhand::Scan<'_>) -> Option<String> {
    let mut flag = "--offset";
    let describe = |image: Image<'_>| {
        if !image.has_name() {
            return image.offset().to_string();
        }
        flag = if image.is_decoded() { "--select" } else { "--select or --offset" };
        let offset =
            if image.is_decoded() { String::new() } else { format!("{}, ", image.offset()) };
        format!("{offset}'{}'", escape(image.selector().as_bytes()))
    };
    let mut places: Vec<_> =
        scan.map_while(Result::ok).take(OFFSETS_SHOWN + 1).map(describe).collect();
    if let Some(surplus) = places.get_mut(OFFSETS_SHOWN) {
        *surplus = "...".into();
    }
    match places.as_slice() {
        [] => None,
        [other] => Some(format!("; there is another at {other} (choose with {flag})")),
        _ => Some(format!("; there are more at {} (choose with {flag})", places.join(", "))),
    }
}

/// What messages call the input at `path`.
pub fn input_name(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { escape_path(path) }
}

/// Opens a file, or standard input for `-`, so that it can be read at any position. What comes
/// through a pipe is kept in a nameless temporary file.
pub fn open_input(path: &Path) -> Result<Arc<InputFile>> {
    open_watched(path, true)
}

fn open_watched(path: &Path, is_strict: bool) -> Result<Arc<InputFile>> {
    let open = || -> Result<InputFile> {
        let input = if path == Path::new("-") {
            InputFile::new(host::stdin_as_file()?)?
        } else {
            InputFile::open(path).map_err(|error| match error {
                BackhandError::Host { error, .. } => error,
                other => other.into(),
            })?
        };
        let mut file = input.as_file();
        if file.is_terminal() {
            return Err("it is a terminal, not an image".into());
        }
        if host::is_at_its_start(file) {
            return Ok(if is_strict { input.strict() } else { input });
        }
        let copy = tempfile::tempfile().and_then(|mut copy| {
            // Given two files, `io::copy` would ask for their metadata, which upsets pseudo.
            let mut source = io::BufReader::with_capacity(1 << 16, &mut file as &mut dyn io::Read);
            io::copy(&mut source, &mut copy as &mut dyn io::Write)?;
            copy.rewind().map(|()| copy)
        });
        let copy =
            copy.context(format_args!("cannot keep a copy in {}", std::env::temp_dir().display()))?;
        input.check()?;
        Ok(InputFile::new(copy)?)
    };
    open().map(Arc::new).context(input_name(path))
}
