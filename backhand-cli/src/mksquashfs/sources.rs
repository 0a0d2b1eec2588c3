//! Puts the sources into the tree, in each of the ways to name them.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use backhand::text::{escape, escape_path};
use backhand::{FileType, FilesystemWriter, ImportOptions, ImportReport, ImportWarning};

use super::append::free_name;
use super::attributes::{Origin, Rules};
use super::flags::Id;
use super::options::{Input, Options};
use super::selection::Selection;
use super::{archive, owners, path_of};
use crate::common::pattern::components;
use crate::failure::{Context, Result};

/// A system with ACLs everywhere would otherwise fill the screen.
const WARNINGS_SHOWN: usize = 10;

pub fn add(
    writer: &mut FilesystemWriter<'_>,
    options: &Options,
    selection: &Selection,
    rules: &Rules<'_>,
) -> Result<()> {
    set_default_root(writer, rules)?;
    let stays = options.has(Id::OneFileSystem) || options.has(Id::OneFileSystemX);
    let import =
        || rules.import_options().filter(|entry| selection.keeps(entry)).one_file_system(stays);
    // Spares listing directories whose entries would all lie too deep.
    let limited = |levels_above: usize| {
        options.max_depth.iter().fold(import(), |it, levels| it.max_depth(levels - levels_above))
    };
    let reports = match (options.input, &options.sources[..]) {
        (Input::Nothing, _) => Vec::new(),
        (Input::Tar, _) => vec![add_archive(writer, import(), rules).context("standard input")?],
        (Input::Sources, [source])
            if !options.has(Id::KeepAsDirectory) && is_directory(source)? =>
        {
            vec![writer.import(source, "/", &limited(0))?]
        }
        (Input::Sources, _) => vec![writer.import_all(under_last_names(options)?, &limited(1))?],
        (Input::Unstripped, sources) => {
            let plan = Plan::of(sources.iter().map(|source| source.as_os_str().as_bytes()))?;
            let parents =
                writer.import_all(plan.pairs(|it| it.is_parent), &import().max_depth(0))?;
            vec![parents, writer.import_all(plan.pairs(|it| it.is_named), &import())?]
        }
        (Input::List(end), _) => {
            let mut list = Vec::new();
            std::io::stdin().read_to_end(&mut list).context("standard input")?;
            let plan = Plan::of(listed_paths(&list, end))?;
            vec![writer.import_all(plan.pairs(|_| true), &import().max_depth(0))?]
        }
    };
    report_warnings(&reports, options)
}

pub fn report_warnings(reports: &[ImportReport], options: &Options) -> Result<()> {
    let mut shown = 0;
    for warning in reports.iter().flat_map(ImportReport::warnings) {
        if *warning == ImportWarning::TrailingData {
            options.tolerate(format_args!("{warning}, which -ignore-zeros would read"))?;
            continue;
        }
        shown += 1;
        if shown <= WARNINGS_SHOWN {
            options.warn(warning);
        }
    }
    if shown > WARNINGS_SHOWN {
        options.warn(format_args!(
            "and {} more xattrs or times that it cannot hold",
            shown - WARNINGS_SHOWN
        ));
    }
    Ok(())
}

/// What the root is unless a directory, a member or a definition stands for it.
fn set_default_root(writer: &mut FilesystemWriter<'_>, rules: &Rules<'_>) -> Result<()> {
    let mut header = rules.default_directory(0o777);
    rules.apply(b"/", FileType::Dir, &mut header, Origin { is_pseudo: false, has_time: false })?;
    let mut root = writer.entry_mut("/")?;
    *root.header_mut() = header;
    Ok(rules.added_xattrs(FileType::Dir).try_for_each(|xattr| root.set_xattr(xattr))?)
}

fn add_archive(
    writer: &mut FilesystemWriter<'_>,
    import: ImportOptions<'_>,
    rules: &Rules<'_>,
) -> Result<ImportReport> {
    let options = rules.options;
    let mode = options.implied.mode.as_ref().map_or(0o755, |mode| mode.apply(0o755, true));
    let mut import = import
        .ignore_zeros(options.has(Id::IgnoreZeros))
        .implied_directories(rules.default_directory(mode));
    if !options.has(Id::NumericOwner) {
        import = import.owner_names(owners::uid_of, owners::gid_of);
    }
    match archive::open()? {
        Some(archive) => Ok(writer.import_tar(archive, "/", &import)?),
        // Without definitions, it is far more likely that the program before the pipe has failed.
        None if options.pseudo.is_empty() => Err("it is empty, and not a tar archive".into()),
        None => {
            options.warn("standard input is empty, so the image holds only the definitions");
            Ok(ImportReport::default())
        }
    }
}

fn is_directory(source: &Path) -> Result<bool> {
    Ok(source.symlink_metadata().context(escape_path(source))?.is_dir())
}

fn under_last_names(options: &Options) -> Result<Vec<(&Path, PathBuf)>> {
    let (mut pairs, mut taken) = (Vec::new(), HashSet::new());
    for source in &options.sources {
        let name = match source.file_name() {
            Some(name) => Some(name.to_owned()),
            None => source.canonicalize().context(escape_path(source))?.file_name().map(Into::into),
        };
        let name = name.ok_or("it has no name to go under").context(escape_path(source))?;
        let name = free_name(name.as_bytes(), |name| taken.contains(name), options);
        pairs.push((source.as_path(), path_of(&name).to_owned()));
        taken.insert(name);
    }
    Ok(pairs)
}

/// A list saved on Windows has a BOM and a CR on each line, but a name may end in a CR too.
fn listed_paths(list: &[u8], end: u8) -> impl Iterator<Item = &[u8]> {
    let list = list.strip_prefix(b"\xef\xbb\xbf").unwrap_or(list);
    let paths = list.split(move |&byte| byte == end).map(move |path| {
        let is_slip = |_: &&[u8]| end == b'\n' && path_of(path).symlink_metadata().is_err();
        path.strip_suffix(b"\r").filter(is_slip).unwrap_or(path)
    });
    paths.filter(|path| !path.is_empty())
}

/// Sources that keep their paths, by path in the image, so that parents come first.
struct Plan {
    /// What was dropped from the front of paths: `/`, or any number of `../`.
    prefixes: Vec<PathBuf>,
    steps: BTreeMap<Vec<u8>, Step>,
}

#[derive(Clone, Copy, Default)]
struct Step {
    prefix: usize,
    is_parent: bool,
    is_named: bool,
}

impl Plan {
    fn of<'s>(sources: impl Iterator<Item = &'s [u8]>) -> Result<Self> {
        let mut plan = Self { prefixes: Vec::new(), steps: BTreeMap::new() };
        for source in sources {
            plan.add(source).context(escape(source))?;
        }
        // The root takes after the directory that all the paths start from, if there is one.
        if plan.prefixes.len() == 1 {
            plan.steps.entry(Vec::new()).or_default().is_parent = true;
        }
        Ok(plan)
    }

    fn add(&mut self, source: &[u8]) -> Result<(), &'static str> {
        let mut names = components(source).filter(|name| name != b".").peekable();
        let mut start = PathBuf::from(if source.starts_with(b"/") { "/" } else { "." });
        while names.next_if(|name| name == b"..").is_some() {
            start.push("..");
        }
        let prefix = self.prefixes.iter().position(|known| *known == start).unwrap_or_else(|| {
            self.prefixes.push(start);
            self.prefixes.len() - 1
        });
        let mut path = Vec::new();
        loop {
            let next = names.next();
            if next.is_none() || !path.is_empty() {
                let step =
                    self.steps.entry(path.clone()).or_insert(Step { prefix, ..Step::default() });
                if step.prefix != prefix {
                    return Err("another source has the same path in the image");
                }
                *(if next.is_some() { &mut step.is_parent } else { &mut step.is_named }) = true;
            }
            match next {
                None => return Ok(()),
                Some(b"..") => return Err("'..' can stand only at the start of this path"),
                Some(name) if path.is_empty() => path.extend(name),
                Some(name) => path.extend([b"/", name].concat()),
            }
        }
    }

    fn pairs(&self, is_wanted: fn(&Step) -> bool) -> impl Iterator<Item = (PathBuf, &Path)> {
        self.steps.iter().filter(move |(_, step)| is_wanted(step)).map(|(path, step)| {
            let mut source = self.prefixes[step.prefix].join(path_of(path));
            if step.is_parent {
                // A final slash follows a link to the directory that the source lies in.
                source.push("");
            }
            (source, path_of(path))
        })
    }
}
