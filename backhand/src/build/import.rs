//! Puts the source into the tree, in each of its styles.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::append::free_name;
use super::attributes::{AttributeRules, HeaderOrigin};
use super::filter::SourceFilter;
use super::options::MountPoints;
use super::source::{BuildSource, SourceStyle};
use super::warnings::Warnings;
use super::whole_paths::WholePaths;
use crate::error::{BackhandError, Result};
use crate::escape::escape_path;
use crate::facade::FilesystemWriter;
use crate::host::names::host_path_of;
use crate::host::process;
use crate::model::FileType;
use crate::model::name::path_of;
use crate::text::spelling::{self, SpellingSlip};
use crate::text::{Locate, TextFile};
use crate::tree::{ImportOptions, ImportReport};

pub(super) fn add(
    writer: &mut FilesystemWriter<'_>,
    mut source: BuildSource<'_>,
    filter: &SourceFilter,
    rules: &AttributeRules<'_>,
    warnings: &mut Warnings<'_>,
) -> Result<()> {
    let options = rules.options;
    set_default_root(writer, rules)?;
    let stays = options.mount_points != MountPoints::Cross;
    let import =
        || rules.import_options().filter(|entry| filter.keeps(entry)).one_file_system(stays);
    // Spares listing directories whose entries would all lie too deep.
    let limited = |levels_above: usize| {
        options
            .max_depth
            .iter()
            .fold(import(), |it, levels| it.max_depth(levels.saturating_sub(levels_above)))
    };
    let reports = match (source.style, &source.paths[..]) {
        (SourceStyle::Nothing, _) => Vec::new(),
        (SourceStyle::Tar, _) => {
            let report =
                add_archive(writer, &mut source.reader, import(), rules, &source.name, warnings);
            vec![report.located(&source.name)?]
        }
        (SourceStyle::LastNames, [source])
            if !options.keep_as_directory && is_directory(source)? =>
        {
            vec![writer.import(source, "/", &limited(0))?]
        }
        (SourceStyle::LastNames, sources) => {
            vec![writer.import_all(under_last_names(sources, warnings)?, &limited(1))?]
        }
        (SourceStyle::WholePaths, sources) => {
            let mut paths =
                WholePaths::of(sources.iter().map(|source| source.as_os_str().as_encoded_bytes()))?;
            paths.drop_covered_sources();
            let parents =
                writer.import_all(paths.pairs(|it| it.is_parent), &import().max_depth(0))?;
            vec![parents, writer.import_all(paths.pairs(|it| it.is_named), &import())?]
        }
        (SourceStyle::List { terminator }, _) => {
            let mut list = Vec::new();
            source.reader.read_to_end(&mut list).located(&source.name)?;
            let paths = WholePaths::of(listed_paths(&list, terminator))?;
            vec![writer.import_all(paths.pairs(|_| true), &import().max_depth(0))?]
        }
    };
    warnings.pass_on(&reports)
}

/// What the root is unless a directory, a member or a definition stands for it.
fn set_default_root(writer: &mut FilesystemWriter<'_>, rules: &AttributeRules<'_>) -> Result<()> {
    let mut header = rules.default_directory(0o777);
    rules.apply(
        b"/",
        FileType::Dir,
        &mut header,
        HeaderOrigin { is_pseudo: false, has_time: false },
    )?;
    let mut root = writer.entry_mut("/")?;
    *root.header_mut() = header;
    rules.added_xattrs(FileType::Dir).try_for_each(|xattr| root.set_xattr(xattr))
}

fn add_archive(
    writer: &mut FilesystemWriter<'_>,
    archive: &mut dyn Read,
    import: ImportOptions<'_>,
    rules: &AttributeRules<'_>,
    name: &str,
    warnings: &mut Warnings<'_>,
) -> Result<ImportReport> {
    let options = rules.options;
    let mode = options.implied.mode.as_ref().map_or(0o755, |mode| mode.apply(0o755, true));
    let mut import = import
        .ignore_zeros(options.ignore_zeros)
        .implied_directories(rules.default_directory(mode));
    if !options.numeric_owner {
        import = import.owner_names(process::uid_of, process::gid_of);
    }
    let mut first_byte = Vec::new();
    if archive.take(1).read_to_end(&mut first_byte)? > 0 {
        return writer.draft.compress_archive(&mut first_byte.chain(archive), &import);
    }
    // Without definitions, it is far more likely that the program before the pipe has failed.
    if options.pseudo.is_empty() {
        return Err(BackhandError::invalid("it is empty, and not a tar archive"));
    }
    warnings.warn(format_args!("{name} is empty, so the image holds only the definitions"));
    Ok(ImportReport::default())
}

fn is_directory(source: &Path) -> Result<bool> {
    Ok(source.symlink_metadata().located(escape_path(source))?.is_dir())
}

fn under_last_names<'s>(
    sources: &'s [PathBuf],
    warnings: &mut Warnings<'_>,
) -> Result<Vec<(&'s Path, PathBuf)>> {
    let mut pairs = Vec::new();
    let mut taken = HashSet::new();
    let mut last_numbers = HashMap::new();
    for source in sources {
        let name = match source.file_name() {
            Some(name) => Some(name.to_owned()),
            None => source.canonicalize().located(escape_path(source))?.file_name().map(Into::into),
        };
        let name = name
            .ok_or_else(|| BackhandError::invalid("it has no name to go under"))
            .located(escape_path(source))?;
        let last_number = last_numbers.entry(name.clone()).or_default();
        let name =
            free_name(name.as_encoded_bytes(), last_number, |name| taken.contains(name), warnings);
        pairs.push((source.as_path(), path_of(&name).into_owned()));
        taken.insert(name);
    }
    Ok(pairs)
}

/// A list saved on Windows has a byte order mark and a CR on each line, but a name may end in a CR too.
fn listed_paths(list: &[u8], terminator: u8) -> impl Iterator<Item = Cow<'_, [u8]>> {
    let slips: &[SpellingSlip] =
        if terminator == b'\n' { &[SpellingSlip::CarriageReturn] } else { &[] };
    let exists = |path: &[u8]| host_path_of(path).symlink_metadata().is_ok();
    let paths = TextFile::without_mark(list).split(move |&byte| byte == terminator);
    paths.map(move |path| spelling::choose(path, slips, exists)).filter(|path| !path.is_empty())
}
