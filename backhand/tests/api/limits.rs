//! Every operation on every crafted image ends, and a refusal names its limit.

use std::io::{self, Cursor};

use backhand::compression::Compressor;
use backhand::inspect::{ListOptions, Target, VerifyOptions};
use backhand::{
    BackhandError, FilesystemCompressor, FilesystemReader, FilesystemWriter, Image, Limits,
    OpenOptions,
};

use crate::crafted;
use crate::support::{FILE, bytes_of, writer_with};

type Outcome = Result<(), BackhandError>;

fn passed_limit(outcome: Outcome) -> Option<&'static str> {
    match outcome.as_ref().map_err(BackhandError::cause) {
        Err(error @ BackhandError::LimitExceeded { limit, .. }) => {
            assert!(error.to_string().contains(limit));
            Some(limit)
        }
        _ => None,
    }
}

/// Goes on after damage, as the commands that salvage do.
fn until_limit<T>(outcomes: impl Iterator<Item = Result<T, BackhandError>>) -> Outcome {
    let mut errors = outcomes.filter_map(Result::err);
    errors.find(|it| matches!(it.cause(), BackhandError::LimitExceeded { .. })).map_or(Ok(()), Err)
}

fn perform(operation: &str, image: &Image) -> Outcome {
    let mut copier = image.copier(Default::default());
    let edit = || FilesystemWriter::from_image(image);
    match operation {
        "walk" => until_limit(image.walk()),
        "eager" => FilesystemReader::from_image(image.clone()).map(drop),
        "lookup" => image.metadata("a").map(drop),
        "read" => image.read("a").map(drop),
        "copy" => until_limit(
            image.walk().flatten().map(|it| copier.copy(it.metadata(), "", &mut io::sink())),
        ),
        "read-all" => {
            let entries: Vec<_> = image.walk().flatten().collect();
            let files = entries.iter().map(|it| it.metadata()).filter(|it| it.is_file());
            copier.read_all(files, &mut Vec::new())
        }
        "xattrs" => until_limit(image.walk().flatten().map(|it| copier.xattrs_of(it.metadata()))),
        "verify" => image.verify(&VerifyOptions::new().target(Target::Linux)).map(drop),
        "info" => image.info().map(drop),
        "list" => image.list(&ListOptions::new(), |_| Ok(())),
        "usage" => image.usage().map(drop),
        "diff" => image.diff(image, &Default::default()).map(drop),
        "tar" => image.write_tar(io::sink(), &Default::default()).map(drop),
        "edit" => edit()?.write(Cursor::new(Vec::new())).map(drop),
        "recompress" => {
            let mut writer = edit()?;
            writer.set_compressor(FilesystemCompressor::new(Compressor::Gzip, None)?);
            writer.write(Cursor::new(Vec::new())).map(drop)
        }
        #[cfg(feature = "tools")]
        "grep" => {
            image.grep(&backhand::grep::LinePattern::new("a")?, &Default::default(), |_| Ok(()))
        }
        #[cfg(unix)]
        "survey" => salvager(image).survey().map(drop),
        #[cfg(unix)]
        "extract" => salvager(image).extract(tempfile::tempdir()?.path().join("out")).map(drop),
        other => panic!("no operation {other}"),
    }
}

#[cfg(unix)]
fn salvager<'a>(image: &Image<'a>) -> backhand::Extractor<'a> {
    backhand::Extractor::new(image).on_error(backhand::OnError::Continue)
}

/// Low enough for an unoptimised build. The command tests try the defaults.
fn low_limits() -> Limits {
    let mut limits = Limits::default();
    (limits.max_metadata_bytes, limits.max_output_bytes) = (Some(1 << 20), Some(16 << 20));
    limits
}

#[track_caller]
fn assert_refused_under(limits: Limits, bytes: Vec<u8>, limit: &str, operations: &str) {
    let image = OpenOptions::new().limits(limits).open_source(bytes).unwrap();
    let is_available = |name: &&str| match *name {
        "survey" | "extract" => cfg!(unix),
        "grep" => cfg!(feature = "tools"),
        _ => true,
    };
    for operation in operations.split(' ').filter(is_available) {
        assert_eq!(passed_limit(perform(operation, &image)), Some(limit), "{operation}");
    }
}

#[track_caller]
fn assert_refused(bytes: Vec<u8>, limit: &str, operations: &str) {
    assert_refused_under(low_limits(), bytes, limit, operations);
}

const WALKERS: &str = "walk eager survey verify info list usage diff tar edit grep";

#[test]
fn nesting_is_bounded() {
    assert_refused_under(Limits::default(), crafted::deep_nesting(), "max-depth", "walk eager");
    let mut limits = low_limits();
    limits.max_depth = 20;
    assert_refused_under(
        limits,
        crafted::deep_nesting(),
        "max-depth",
        &format!("{WALKERS} extract"),
    );
    assert_refused(crafted::long_paths(), "max-metadata", WALKERS);
}

#[test]
fn shared_listings_are_bounded() {
    assert_refused(crafted::shared_listings(), "max-metadata", WALKERS);
    let mut limits = Limits::default();
    limits.max_entries = 50;
    let operations = format!("{WALKERS} extract");
    assert_refused_under(limits, crafted::shared_listings(), "max-entries", &operations);
}

#[test]
fn what_an_entry_drags_along_counts() {
    let operations = "survey extract verify usage diff tar edit recompress grep";
    assert_refused(crafted::shared_block_lists(), "max-metadata", operations);
    // The names alone stay below this.
    let mut limits = low_limits();
    limits.max_metadata_bytes = Some(8 << 20);
    assert_refused_under(limits, crafted::long_link_targets(), "max-metadata", WALKERS);
    for flood in [crafted::xattr_flood(), crafted::damaged_xattr_flood()] {
        assert_refused_under(limits, flood, "max-metadata", "xattrs extract");
    }
    assert_refused_under(limits, crafted::xattr_flood(), "max-metadata", "list diff tar");
    assert_refused_under(limits, crafted::links_to_a_long_path(), "max-metadata", WALKERS);
}

#[test]
fn work_that_leaves_no_result_counts() {
    let mut limits = low_limits();
    limits.max_entries = 4000;
    assert_refused_under(limits, crafted::scattered_inodes(), "max-metadata", "walk verify");
    let image = OpenOptions::new().limits(limits).open_source(crafted::damaged_link_targets());
    assert!(image.unwrap().walk().count() < 400);
    assert_refused(crafted::link_maze(), "max-metadata", "lookup read");
}

#[test]
fn output_is_bounded() {
    let mut limits = low_limits();
    limits.max_metadata_bytes = None;
    let operations = "survey extract copy read-all tar recompress";
    assert_refused_under(limits, crafted::decompression_bomb(), "max-output", operations);
    let operations = "extract copy read-all tar verify recompress";
    assert_refused_under(limits, crafted::fragment_hopping(), "max-output", operations);
}

#[test]
fn holes_count_only_where_they_are_written_out() {
    assert_refused_under(
        Limits::default(),
        crafted::huge_sparse_file(),
        "max-output",
        "read copy read-all",
    );
    let image = Image::from_bytes(crafted::huge_sparse_file()).unwrap();
    for operation in ["verify", "usage", "tar", "edit", "recompress"] {
        perform(operation, &image).unwrap();
    }
}

#[test]
fn a_file_that_is_read_into_memory_has_a_lower_default() {
    let mut writer = writer_with(Compressor::Lz4, 1 << 20);
    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len(80 << 20).unwrap();
    writer.push_file_from_path(sparse.path(), "a", FILE).unwrap();
    let bytes = bytes_of(&mut writer);
    assert_refused_under(Limits::default(), bytes.clone(), "max-output", "read read-all");
    let trusted = OpenOptions::new().limits(Limits::UNLIMITED).open_source(bytes).unwrap();
    assert_eq!(trusted.read("a").unwrap().len(), 80 << 20);
}

#[test]
fn a_flood_of_superblocks_ends_the_search() {
    let open = |count| {
        OpenOptions::new().limits(low_limits()).open_source(crafted::superblock_flood(count))
    };
    assert_eq!(passed_limit(open(2000).map(drop)), Some("max-metadata"));
    assert!(matches!(open(100), Err(BackhandError::Corrupt { .. })));
}

#[test]
fn the_largest_edit_that_is_written_can_be_read() {
    let empty = Image::from_bytes(bytes_of(&mut writer_with(Compressor::Lz4, 4096))).unwrap();
    let edit = |depth: usize| {
        let mut writer = FilesystemWriter::from_image(&empty).unwrap();
        let directory = format!("{}/", "d".repeat(255)).repeat(depth);
        writer.push_dir_all(&directory, FILE).unwrap();
        let mut out = Cursor::new(Vec::new());
        writer.write(&mut out).map(|_| out.into_inner())
    };
    let depths: Vec<_> = (0..1000).collect();
    let first_refused = depths.partition_point(|depth| edit(*depth).is_ok());
    assert!(edit(first_refused).unwrap_err().to_string().contains("max-metadata limit"));
    let image = Image::from_bytes(edit(first_refused - 1).unwrap()).unwrap();
    for operation in ["walk", "eager", "verify"] {
        perform(operation, &image).unwrap();
    }
}
