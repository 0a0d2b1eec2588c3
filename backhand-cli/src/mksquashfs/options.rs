//! A command line as values.

use std::ffi::OsString;
use std::path::PathBuf;

use backhand::Parallelism;
use backhand::build::{BuildOptions, BuildTime, MountPoints};
use backhand::compression::Compressor;
use backhand::kind::Kind;
use backhand::select::{PathPattern, PatternSyntax, PosixRegex};
use backhand::text::{
    escape, parse_block_size, parse_group, parse_user, parse_xattr, source_date_epoch,
};

use super::compressor;
use super::flags::{CODECS, Id};
use crate::failure::{Failure, Result};
use crate::flags::{Arguments, Given};
use crate::input::image::{input_name, open_input};
use crate::input::text::read_text;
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
    pub reuse: Option<PathBuf>,
    pub exports: Option<bool>,
    pub tail_ends: Option<bool>,

    /// Complete only after [`read_lists`](Self::read_lists).
    pub build: BuildOptions,
    /// `-p`, `-pf` and `-pd`, in order.
    pseudo: Vec<Given<Id>>,
    pub excludes: Vec<OsString>,
    exclude_files: Vec<PathBuf>,
    sort_files: Vec<PathBuf>,

    pub parallelism: Parallelism,
    pub memory: Option<u64>,
    pub info_file: Option<PathBuf>,

    pub offset: Option<u64>,
    pub select: Option<String>,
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

    /// Reads the definitions, excludes and priorities. The outputs must be open by now, so that a
    /// `/dev/fd/N` among those cannot come to mean one of these files.
    pub fn read_lists(&mut self) -> Result<()> {
        let build = &mut self.build;
        for given in &self.pseudo {
            let refuse = |why| given.refuse(format_args!("'{}': {why}", escape(given.bytes())));
            let path = given.path();
            match given.id {
                Id::PseudoFile => build.pseudo.add_file(&input_name(&path), open_input(&path)?)?,
                Id::PseudoDir => {
                    build.pseudo.set_default_directory(given.bytes()).map_err(refuse)?
                }
                _ => build.pseudo.add(given.bytes()).map_err(refuse)?,
            }
        }
        build
            .excludes
            .extend(self.excludes.iter().map(|it| PathPattern::new(it.as_encoded_bytes())));
        for path in &self.exclude_files {
            build.excludes.extend(PathPattern::list(&read_text(path)?));
        }
        build.sort_files = self.sort_files.iter().map(|it| read_text(it)).collect::<Result<_>>()?;
        Ok(())
    }

    fn take(&mut self, given: Given<Id>) -> Result<()> {
        self.switches.push(given.id);
        self.build.xattrs.none &= !XATTR_CHOICES.contains(&given.id);
        let regex = || PosixRegex::new(given.bytes()).map_err(|why| given.refuse(why));
        let time = || match given.bytes() {
            b"inode" => Ok(Some(BuildTime::Newest)),
            _ => given.time().map(|seconds| Some(BuildTime::At(seconds))),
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
            Id::Reuse => self.reuse = Some(given.path()),
            Id::Tar => self.choose_input(Input::Tar, &given)?,
            Id::NoStrip if matches!(self.input, Input::Sources) => self.input = Input::Unstripped,
            Id::Cpio => self.choose_input(Input::List(b'\n'), &given)?,
            Id::Cpio0 => self.choose_input(Input::List(0), &given)?,
            Id::Exports | Id::NoExports => self.exports = Some(given.id == Id::Exports),
            Id::TailEnds | Id::NoTailEnds => self.tail_ends = Some(given.id == Id::TailEnds),
            Id::MkfsTime => self.build.mkfs_time = time()?,
            Id::InodeTime => self.build.inode_time = time()?,
            Id::RootTime => self.build.root_time = time()?,
            Id::Repro => self.build.mkfs_time = Some(BuildTime::Newest),
            Id::ReproTime => self.build.epoch = Some(given.time()?),
            Id::AllRoot => (self.build.forced.uid, self.build.forced.gid) = (Some(0), Some(0)),
            Id::ForceUid => self.build.forced.uid = Some(given.parse(parse_user)?),
            Id::ForceGid => self.build.forced.gid = Some(given.parse(parse_group)?),
            Id::FileMode => self.build.forced.mode = Some(given.parse(str::parse)?),
            Id::DirMode => self.build.forced_dir_mode = Some(given.parse(str::parse)?),
            Id::RootUid => self.build.root.uid = Some(given.parse(parse_user)?),
            Id::RootGid => self.build.root.gid = Some(given.parse(parse_group)?),
            Id::RootMode => self.build.root.mode = Some(given.parse(str::parse)?),
            Id::DefaultUid => {
                self.build.implied.uid = Some(given.parse(parse_user)?);
                self.build.root.uid = self.build.root.uid.or(self.build.implied.uid);
            }
            Id::DefaultGid => {
                self.build.implied.gid = Some(given.parse(parse_group)?);
                self.build.root.gid = self.build.root.gid.or(self.build.implied.gid);
            }
            Id::DefaultMode => {
                self.build.implied.mode = Some(given.parse(str::parse)?);
                self.build.root.mode =
                    self.build.root.mode.take().or(self.build.implied.mode.clone());
            }
            Id::IdOffset => self.build.id_offset = given.number(0..=u32::MAX)?,
            Id::Pseudo | Id::PseudoFile | Id::PseudoDir => self.pseudo.push(given),
            Id::Exclude => self.excludes.extend(given.values),
            Id::ExcludeFile => self.exclude_files.push(given.path()),
            Id::Wildcards => self.build.exclude_syntax = Some(PatternSyntax::Wildcard),
            Id::Regex => self.build.exclude_syntax = Some(PatternSyntax::Regex),
            Id::Sort => self.sort_files.push(given.path()),
            Id::MaxDepth => self.build.max_depth = Some(given.number(1..=u32::MAX as usize)?),
            Id::NoXattrs if XATTR_CHOICES.iter().any(|id| self.has(*id)) => {
                return Err(given.refuse("it contradicts an earlier -xattrs-... option"));
            }
            Id::Xattrs | Id::NoXattrs => self.build.xattrs.none = given.id == Id::NoXattrs,
            Id::XattrsInclude => self.build.xattrs.include = Some(regex()?),
            Id::XattrsExclude => self.build.xattrs.exclude = Some(regex()?),
            Id::XattrsAdd => {
                self.build
                    .added_xattrs
                    .push(parse_xattr(given.bytes()).map_err(|e| given.refuse(e))?);
            }
            Id::Processors => self.parallelism = Parallelism::threads(given.number(1..=65_535)?),
            Id::Memory => self.memory = Some(given.size()?),
            Id::KeepAsDirectory => self.build.keep_as_directory = true,
            Id::NoHardLinks => self.build.no_hard_links = true,
            Id::IgnoreZeros => self.build.ignore_zeros = true,
            Id::NumericOwner => self.build.numeric_owner = true,
            Id::PseudoOverride => self.build.pseudo_override = true,
            Id::ExitOnError => self.build.strict = true,
            Id::IgnoreErrors => self.build.ignore_failed_commands = true,
            Id::OneFileSystem if !self.has(Id::OneFileSystemX) => {
                self.build.mount_points = MountPoints::KeepEmpty
            }
            Id::OneFileSystemX => self.build.mount_points = MountPoints::Skip,
            Id::TuningNumber => drop(given.number(0..=u32::MAX)?),
            Id::InfoFile => self.info_file = Some(given.path()),
            Id::RootBecomes => self.build.root_becomes = Some(given.bytes().to_vec()),
            Id::Select => self.select = Some(given.parse(str::parse::<String>)?),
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
        let mut times = [self.build.mkfs_time, self.build.inode_time].into_iter().flatten();
        match (self.build.epoch, source_date_epoch()?) {
            (None, None) => {}
            // As in squashfs-tools, the variable then gives the creation time.
            (None, epoch) if times.all(|time| time == BuildTime::Newest) => {
                self.build.epoch = epoch;
                if self.build.mkfs_time.take().is_some() {
                    self.warn("SOURCE_DATE_EPOCH gives the creation time, not the newest entry");
                }
            }
            (Some(own), None) if times.all(|time| time == BuildTime::At(own)) => {}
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
