//! What a command line asks for.

use std::path::PathBuf;

use backhand::select::{PathPattern, PatternSyntax, PosixRegex, SelectOptions, XattrFilter};
use backhand::{BackhandError, Parallelism};

use super::table::Id;
use crate::failure::{Failure, Result};
use crate::flags::{Arguments, Given};
use crate::input::image::ImageArgs;
use crate::input::text::read_text;
use crate::terminal::progress;

#[derive(Default, PartialEq, Eq)]
pub enum Job {
    #[default]
    Extract,
    List,
    Cat,
    Pseudo(PathBuf),
    Stat,
    Time,
}

#[derive(Default)]
pub struct ListStyle {
    pub long: bool,
    pub numeric: bool,
    pub concise: bool,
    pub seconds: bool,
    pub utc: bool,
}

#[derive(Default)]
pub struct Options {
    pub job: Job,
    pub image: PathBuf,
    pub open: ImageArgs,
    pub destination: PathBuf,
    pub force: bool,
    pub all_time: Option<u32>,
    pub xattrs: XattrFilter,
    pub parallelism: Parallelism,

    pub select: SelectOptions,
    pub has_extract_file: bool,

    no_wildcards: bool,
    regex: bool,

    pub style: ListStyle,
    pub list_while_extracting: bool,
    pub quiet: bool,
    pub progress: progress::Style,

    pub ignore_errors: bool,
    pub strict_errors: bool,
    pub no_exit_code: bool,
}

impl Options {
    pub fn new(arguments: Arguments<Id>, cat: bool) -> Result<Self> {
        let mut options = Self { destination: "squashfs-root".into(), ..Self::default() };
        arguments.options.iter().try_for_each(|given| options.apply(given))?;
        options.job = choose_job(&arguments.options, cat)?;
        let is_bar = options.progress == progress::Style::Bar;
        if is_bar && (options.list_while_extracting || options.quiet) {
            options.progress = progress::Style::TerminalBar;
        }

        let mut words = arguments.positionals.into_iter();
        options.image = words.next().ok_or_else(|| Failure::usage("no image is named"))?.into();
        let are_excludes = arguments.options.iter().any(|given| given.id == Id::Excludes);
        let paths =
            if are_excludes { &mut options.select.excludes } else { &mut options.select.includes };
        paths.extend(words.map(|word| PathPattern::new(word.into_encoded_bytes())));

        options.select.syntax = options.syntax();

        match options.conflict() {
            Some(conflict) => Err(Failure::usage(conflict)),
            None => Ok(options),
        }
    }

    fn syntax(&self) -> PatternSyntax {
        match (self.regex, self.no_wildcards || self.select.follow_links) {
            (true, _) => PatternSyntax::Regex,
            (_, true) => PatternSyntax::Literal,
            _ => PatternSyntax::Wildcard,
        }
    }

    fn conflict(&self) -> Option<&'static str> {
        let is_cat = self.job == Job::Cat;
        Some(if self.regex && (self.no_wildcards || self.select.follow_links) {
            "-regex cannot go with -no-wildcards, -follow-symlinks or -match"
        } else if self.strict_errors && (self.ignore_errors || self.no_exit_code) {
            "-strict-errors cannot go with -ignore-errors or -no-exit-code"
        } else if is_cat && !self.select.excludes.is_empty() {
            "-cat cannot go with paths to leave out"
        } else if is_cat && self.select.includes.is_empty() {
            "no file to print is named"
        } else if self.job == Job::Extract && self.destination.as_os_str().is_empty() {
            "-dest: the name is empty"
        } else {
            return None;
        })
    }

    fn apply(&mut self, given: &Given<Id>) -> Result<()> {
        let regex = |pattern: &[u8]| PosixRegex::new(pattern).map_err(|why| given.refuse(why));
        match given.id {
            Id::Dest => self.destination = given.path(),
            Id::Force => self.force = true,
            Id::AllTime => self.all_time = Some(given.time()?),

            Id::ExtractFile => {
                self.select.includes.extend(PathPattern::list(&read_text(&given.path())?));
                self.has_extract_file = true;
            }
            Id::ExcludeFile => {
                self.select.excludes.extend(PathPattern::list(&read_text(&given.path())?))
            }
            Id::ExcludeList => self
                .select
                .excludes
                .extend(given.values.iter().map(|it| PathPattern::new(it.as_encoded_bytes()))),
            Id::MaxDepth => self.select.max_depth = Some(given.number(0..=i32::MAX as usize)?),
            Id::NoWildcards => self.no_wildcards = true,
            Id::Regex => self.regex = true,
            Id::Follow => self.select.follow_links = true,
            Id::MustResolve => (self.select.follow_links, self.select.must_resolve) = (true, true),

            Id::ListLong => self.style.long = true,
            Id::ListNumeric => (self.style.long, self.style.numeric) = (true, true),
            Id::ListConcise => self.style.concise = true,
            Id::ListLongConcise => (self.style.long, self.style.concise) = (true, true),
            Id::Info => self.list_while_extracting = true,
            Id::LongInfo => (self.list_while_extracting, self.style.long) = (true, true),
            Id::FullPrecision => self.style.seconds = true,
            Id::Utc => self.style.utc = true,

            Id::Xattrs | Id::NoXattrs => self.xattrs.none = given.id == Id::NoXattrs,
            Id::UserXattrs => {
                (self.xattrs.none, self.xattrs.include) = (false, Some(regex(br"^user\.")?));
            }
            Id::XattrsInclude => {
                (self.xattrs.none, self.xattrs.include) = (false, Some(regex(given.bytes())?));
            }
            Id::XattrsExclude => {
                (self.xattrs.none, self.xattrs.exclude) = (false, Some(regex(given.bytes())?));
            }

            Id::Select => self.open.select = Some(given.parse(str::parse::<String>)?),
            Id::Offset => self.open.offset = Some(given.size()?),
            Id::Kind => self.open.kind = Some(given.parse(str::parse)?),
            Id::Limit => self.open.limits.settings.push(given.parse(str::parse)?),
            Id::NoLimits => self.open.limits.no_limits = true,

            Id::Processors => self.parallelism = Parallelism::threads(given.number(1..=4096)?),
            Id::Quiet => self.quiet = true,
            Id::NoProgress => self.progress = progress::Style::Hidden,
            Id::Percentage => self.progress = progress::Style::Percentage,
            Id::IgnoreErrors => (self.ignore_errors, self.open.salvage) = (true, true),
            Id::StrictErrors => self.strict_errors = true,
            Id::NoExitCode => self.no_exit_code = true,
            Id::Memory => drop(given.size()?),
            Id::MemoryPercent => drop(given.number(1..=100)?),

            Id::Cat | Id::Excludes | Id::List | Id::MkfsTime | Id::PseudoFile | Id::Stat => {}
            Id::NoEffect => {}
        }
        Ok(())
    }
}

fn choose_job(given: &[Given<Id>], cat: bool) -> Result<Job> {
    let find = |ids: &[Id]| given.iter().rfind(|option| ids.contains(&option.id));
    let list =
        find(&[Id::List, Id::ListLong, Id::ListNumeric, Id::ListConcise, Id::ListLongConcise]);
    Ok(match (cat || find(&[Id::Cat]).is_some(), find(&[Id::PseudoFile]), list) {
        _ if find(&[Id::MkfsTime]).is_some() => Job::Time,
        _ if find(&[Id::Stat]).is_some() => Job::Stat,
        (false, None, None) => Job::Extract,
        (true, None, None) => Job::Cat,
        (false, Some(file), None) => Job::Pseudo(file.path()),
        (false, None, Some(_)) => Job::List,
        _ => return Err(Failure::usage("choose one of -cat, -pseudo-file and a listing")),
    })
}

/// A wrong pattern is a mistake on the command line, unless the error gives another place.
pub fn pattern_failure(error: BackhandError) -> Failure {
    match error {
        BackhandError::InvalidInput(_) => Failure::usage(error),
        _ => error.into(),
    }
}
