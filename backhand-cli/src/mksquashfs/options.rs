//! A command line as values.

use std::ffi::OsString;
use std::path::PathBuf;

use backhand::compression::Compressor;
use backhand::kind::Kind;
use backhand::{Parallelism, Xattr};

use super::compressor;
use super::flags::{CODECS, Id};
use super::mode::Mode;
use super::owners::{parse_group, parse_user};
use crate::common::numbers::parse_block_size;
use crate::common::pattern::Syntax;
use crate::common::posix_regex::{self, Regex};
use crate::common::time::source_date_epoch;
use crate::common::xattrs;
use crate::failure::{Failure, Result};
use crate::flags::{Arguments, Given};
use crate::terminal::notice;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Program {
    #[default]
    Mksquashfs,
    Sqfstar,
}

impl Program {
    pub fn name(self) -> &'static str {
        if self == Self::Sqfstar { "sqfstar" } else { "mksquashfs" }
    }
}

/// Where the entries come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Input {
    /// Each source under its last name.
    #[default]
    Sources,
    /// Each source under its whole path.
    Unstripped,
    /// The paths on standard input, each followed by this byte.
    List(u8),
    Tar,
    /// Pseudo definitions alone.
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Time {
    At(u32),
    /// That of the newest entry.
    Newest,
}

#[derive(Clone, Debug, Default)]
pub struct Ownership {
    pub mode: Option<Mode>,
    pub uid: Option<u32>,
    pub gid: Option<u32>,
}

#[derive(Default)]
pub struct Options {
    pub program: Program,
    pub input: Input,
    pub sources: Vec<PathBuf>,
    pub destination: PathBuf,
    /// Every option that was given, for those that are plain switches.
    switches: Vec<Id>,

    pub block_size: Option<u32>,
    pub compressor: Option<Compressor>,
    pub declared: Option<Compressor>,
    pub codec_options: Vec<Given<Id>>,
    pub kind: Option<Kind>,
    pub exports: Option<bool>,
    pub tail_ends: Option<bool>,

    pub mkfs_time: Option<Time>,
    pub inode_time: Option<Time>,
    pub root_time: Option<Time>,
    /// From `SOURCE_DATE_EPOCH` or `-repro-time`: the present, which no entry is newer than.
    pub epoch: Option<u32>,

    pub root: Ownership,
    /// For every entry; its mode is for those that are not directories.
    pub forced: Ownership,
    pub dir_mode: Option<Mode>,
    /// For the directories that a tar archive leaves out.
    pub implied: Ownership,
    pub id_offset: u32,

    /// `-p`, `-pf` and `-pd`, in order.
    pub pseudo: Vec<Given<Id>>,
    pub excludes: Vec<OsString>,
    pub exclude_files: Vec<PathBuf>,
    pub syntax: Option<Syntax>,
    pub sort_files: Vec<PathBuf>,
    pub max_depth: Option<usize>,

    pub no_xattrs: bool,
    pub xattrs_include: Option<Regex>,
    pub xattrs_exclude: Option<Regex>,
    pub xattrs_add: Vec<Xattr>,

    pub parallelism: Parallelism,
    pub memory: Option<u64>,
    pub info_file: Option<PathBuf>,
    pub root_becomes: Option<OsString>,
    pub offset: Option<u64>,
}

/// Each of these undoes an earlier `-no-xattrs`.
const XATTR_CHOICES: [Id; 3] = [Id::XattrsAdd, Id::XattrsInclude, Id::XattrsExclude];

impl Options {
    pub fn new(program: Program, arguments: Arguments<Id>) -> Result<Self> {
        let input = if program == Program::Sqfstar { Input::Tar } else { Input::Sources };
        let mut options = Self { program, input, ..Self::default() };
        arguments.options.into_iter().try_for_each(|given| options.take(given))?;
        options.take_positionals(arguments.positionals)?;
        options.check()?;
        options.take_epoch()?;
        Ok(options)
    }

    pub fn has(&self, switch: Id) -> bool {
        self.switches.contains(&switch)
    }

    pub fn warn(&self, message: impl std::fmt::Display) {
        notice(self.program.name(), message);
    }

    /// Reports something that cannot be done as asked, which `-exit-on-error` makes fatal.
    pub fn tolerate(&self, problem: impl std::fmt::Display) -> Result<()> {
        if self.has(Id::ExitOnError) {
            return Err(problem.into());
        }
        self.warn(format_args!("{problem}; ignored"));
        Ok(())
    }

    fn take(&mut self, given: Given<Id>) -> Result<()> {
        self.switches.push(given.id);
        self.no_xattrs &= !XATTR_CHOICES.contains(&given.id);
        let regex = || posix_regex::compile(given.bytes()).map_err(|why| given.refuse(why));
        let time = || match given.bytes() {
            b"inode" => Ok(Some(Time::Newest)),
            _ => given.time().map(|seconds| Some(Time::At(seconds))),
        };
        match given.id {
            Id::BlockSize => {
                // "128Kbytes" is a spelling too.
                let parse = |text: &str| parse_block_size(text.trim_end_matches("ytes"));
                self.block_size = Some(given.parse(parse)?);
            }
            Id::Compressor => self.compressor = Some(given.parse(compressor::by_name)?),
            Id::Declared => self.declared = Some(given.parse(compressor::by_name)?),
            Id::Kind => self.kind = Some(given.parse(Kind::from_target)?),
            Id::Tar => self.choose_input(Input::Tar, &given)?,
            Id::NoStrip if matches!(self.input, Input::Sources) => self.input = Input::Unstripped,
            Id::Cpio => self.choose_input(Input::List(b'\n'), &given)?,
            Id::Cpio0 => self.choose_input(Input::List(0), &given)?,
            Id::Exports | Id::NoExports => self.exports = Some(given.id == Id::Exports),
            Id::TailEnds | Id::NoTailEnds => self.tail_ends = Some(given.id == Id::TailEnds),
            Id::MkfsTime => self.mkfs_time = time()?,
            Id::InodeTime => self.inode_time = time()?,
            Id::RootTime => self.root_time = time()?,
            Id::Repro => self.mkfs_time = Some(Time::Newest),
            Id::ReproTime => self.epoch = Some(given.time()?),
            Id::AllRoot => (self.forced.uid, self.forced.gid) = (Some(0), Some(0)),
            Id::ForceUid => self.forced.uid = Some(given.parse(parse_user)?),
            Id::ForceGid => self.forced.gid = Some(given.parse(parse_group)?),
            Id::FileMode => self.forced.mode = Some(given.parse(str::parse)?),
            Id::DirMode => self.dir_mode = Some(given.parse(str::parse)?),
            Id::RootUid => self.root.uid = Some(given.parse(parse_user)?),
            Id::RootGid => self.root.gid = Some(given.parse(parse_group)?),
            Id::RootMode => self.root.mode = Some(given.parse(str::parse)?),
            Id::DefaultUid => {
                self.implied.uid = Some(given.parse(parse_user)?);
                self.root.uid = self.root.uid.or(self.implied.uid);
            }
            Id::DefaultGid => {
                self.implied.gid = Some(given.parse(parse_group)?);
                self.root.gid = self.root.gid.or(self.implied.gid);
            }
            Id::DefaultMode => {
                self.implied.mode = Some(given.parse(str::parse)?);
                self.root.mode = self.root.mode.take().or(self.implied.mode.clone());
            }
            Id::IdOffset => self.id_offset = given.number(0..=u32::MAX)?,
            Id::Pseudo | Id::PseudoFile | Id::PseudoDir => self.pseudo.push(given),
            Id::Exclude => self.excludes.extend(given.values),
            Id::ExcludeFile => self.exclude_files.push(given.path()),
            Id::Wildcards => self.syntax = Some(Syntax::Wildcard),
            Id::Regex => self.syntax = Some(Syntax::Regex),
            Id::Sort => self.sort_files.push(given.path()),
            Id::MaxDepth => self.max_depth = Some(given.number(1..=u32::MAX as usize)?),
            Id::NoXattrs if XATTR_CHOICES.iter().any(|id| self.has(*id)) => {
                return Err(given.refuse("it contradicts an earlier -xattrs-... option"));
            }
            Id::Xattrs | Id::NoXattrs => self.no_xattrs = given.id == Id::NoXattrs,
            Id::XattrsInclude => self.xattrs_include = Some(regex()?),
            Id::XattrsExclude => self.xattrs_exclude = Some(regex()?),
            Id::XattrsAdd => {
                self.xattrs_add.push(xattrs::parse(given.bytes()).map_err(|e| given.refuse(e))?);
            }
            Id::Processors => self.parallelism = Parallelism::threads(given.number(1..=65_535)?),
            Id::Memory => self.memory = Some(given.size()?),
            Id::TuningNumber => drop(given.number(0..=u32::MAX)?),
            Id::InfoFile => self.info_file = Some(given.path()),
            Id::RootBecomes => self.root_becomes = Some(given.value().to_owned()),
            Id::Offset => self.offset = Some(given.size()?),
            Id::Actions => {
                return Err(given.refuse("actions are not implemented: use excludes, -p or -sort"));
            }
            Id::Recover => {
                return Err(given.refuse(
                    "recovery files are not implemented: an append here either completes or \
                     changes nothing",
                ));
            }
            Id::Log => return Err(given.refuse("not implemented: see -info-file")),
            id if CODECS.flags.iter().any(|flag| flag.id == id) => self.codec_options.push(given),
            _ => {}
        }
        Ok(())
    }

    fn choose_input(&mut self, input: Input, given: &Given<Id>) -> Result<()> {
        if matches!(self.input, Input::List(_) | Input::Tar) && self.input != input {
            return Err(given.refuse("give only one of -tar, -cpiostyle and -cpiostyle0"));
        }
        self.input = input;
        Ok(())
    }

    fn take_positionals(&mut self, mut words: Vec<OsString>) -> Result<()> {
        if self.program == Program::Sqfstar {
            if self.has(Id::Stream) && words.first().is_none_or(|word| word != "-") {
                words.insert(0, "-".into());
            }
            let mut words = words.into_iter();
            let image = words.next();
            self.destination =
                image.ok_or_else(|| Failure::usage("name the image to create"))?.into();
            self.excludes.extend(words);
            return Ok(());
        }
        let image = words.pop().filter(|_| !words.is_empty());
        self.destination =
            image.ok_or_else(|| Failure::usage("name a source and the image to create"))?.into();
        match self.input {
            Input::Sources | Input::Unstripped if words == ["-"] => self.input = Input::Nothing,
            Input::Sources | Input::Unstripped => {
                self.sources = words.into_iter().map(PathBuf::from).collect();
            }
            _ if words == ["-"] => {}
            _ => return Err(Failure::usage("with -tar and -cpiostyle the source must be -")),
        }
        Ok(())
    }

    fn take_epoch(&mut self) -> Result<()> {
        let mut times = [self.mkfs_time, self.inode_time].into_iter().flatten();
        match (self.epoch, source_date_epoch()?) {
            (None, None) => {}
            // As in squashfs-tools, the variable then gives the creation time.
            (None, epoch) if times.all(|time| time == Time::Newest) => {
                self.epoch = epoch;
                if self.mkfs_time.take().is_some() {
                    self.warn("SOURCE_DATE_EPOCH gives the creation time, not the newest entry");
                }
            }
            (Some(own), None) if times.all(|time| time == Time::At(own)) => {}
            (_, None) => return Err(Failure::usage("-repro-time contradicts another time option")),
            _ => {
                let why = "SOURCE_DATE_EPOCH is set, and so are time options: use one or the other";
                return Err(Failure::usage(why));
            }
        }
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let is_stdin = |path: &std::ffi::OsStr| path == "-";
        let pseudo_files = self.pseudo.iter().filter(|given| given.id == Id::PseudoFile);
        let lists = self.exclude_files.iter().chain(&self.sort_files);
        let readers_of_stdin = pseudo_files.filter(|given| is_stdin(given.value())).count()
            + lists.filter(|path| is_stdin(path.as_os_str())).count()
            + usize::from(matches!(self.input, Input::List(_) | Input::Tar));
        let needs_host = [Id::Sort, Id::MaxDepth, Id::OneFileSystem, Id::OneFileSystemX];
        let any = |switches: &[Id]| switches.iter().any(|&id| self.has(id));
        let mistake = if readers_of_stdin > 1 {
            "only one input can come from standard input"
        } else if self.has(Id::Stream) != (self.destination.as_os_str() == "-") {
            "to write to standard output, give both -stream and - as the image"
        } else if self.has(Id::Stream) && any(&[Id::Info, Id::Percentage]) {
            "-info and -percentage need standard output, which -stream takes"
        } else if self.has(Id::IgnoreErrors) && self.has(Id::ExitOnError) {
            "-ignore-errors contradicts -exit-on-error"
        } else if self.input == Input::Tar && any(&needs_host) {
            "-sort, -max-depth and -one-file-system do not apply to a tar archive"
        } else {
            return Ok(());
        };
        Err(Failure::usage(mistake))
    }
}
