//! Sizes at which 32 bits overflow, and at which the default limits must still be far away.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use backhand::{FilesystemReader, FilesystemWriter, Image, Limits, NodeHeader, OpenOptions};

use crate::support::{Mount, Run, ours, scratch, shared};

/// A quarter of the default limits.
fn tight_limits(image: &Image<'_>) -> OpenOptions {
    let mut limits = Limits::default();
    let size = image.superblock().bytes_used;
    (limits.max_depth, limits.max_entries) = (limits.max_depth / 4, limits.max_entries / 4);
    limits.max_metadata_bytes = Some(((64 << 20) + 512 * size) / 4);
    limits.max_output_bytes = Some(((16 << 30) + 16384 * size) / 4);
    OpenOptions::new().limits(limits)
}

#[test]
fn the_reference_images_stay_within_a_quarter_of_the_limits() {
    let index = fs::read_to_string(shared("images/INDEX.tsv")).unwrap();
    let names = index.lines().skip(1).filter_map(|line| line.split('\t').next());
    let paths: Vec<_> = names.map(|name| shared(&format!("images/{name}"))).collect();
    assert!(paths.len() > 60);
    for path in paths {
        let image = tight_limits(&Image::open(&path).unwrap()).open(&path).unwrap();
        backhand::Extractor::new(&image).survey().unwrap();
        image.list(&Default::default(), |_| Ok(())).unwrap();
    }
}

#[test]
#[ignore = "slow unless the library is optimised"]
fn a_million_entries_and_a_sparse_terabyte_are_within_the_limits() {
    let scratch = scratch();
    let header = NodeHeader::new(0o755, 0, 0, 0);
    let hole = scratch.path().join("hole");
    let path = scratch.path().join("image");
    File::create(&hole).unwrap().set_len(1 << 40).unwrap();
    let mut many = FilesystemWriter::default();
    let mut sparse = FilesystemWriter::default();
    sparse.push_file_from_path(&hole, "hole", header).unwrap();
    for directory in (0..1000).map(|number| format!("usr/share/package-{number}")) {
        many.push_dir_all(&directory, header).unwrap();
        for number in 0..1000 {
            many.push_file(&b""[..], format!("{directory}/file-{number}"), header).unwrap();
        }
    }
    for (mut writer, entries) in [(many, 1_001_003), (sparse, 2)] {
        writer.write_to_path(&path).unwrap();
        let image = Image::open(&path).unwrap();
        assert_eq!(backhand::Extractor::new(&image).survey().unwrap().entries(), entries);
        assert!(image.verify(&Default::default()).unwrap().is_ok());
        let reader = FilesystemReader::from_image(image).unwrap();
        FilesystemWriter::from_fs_reader(&reader).unwrap().write_streamed(std::io::sink()).unwrap();
    }
}

#[test]
#[ignore = "slow, and needs 15 GiB of disk"]
fn a_5_gib_file_in_an_image_over_4_gib_passes_through_the_kernel() {
    const LEN: u64 = (5 << 30) + 12_345;
    let scratch = scratch();
    let at = |name: &str| scratch.path().join(name);
    fs::create_dir(at("tree")).unwrap();
    // No block is a hole, and each 64 KiB says where it belongs.
    let large = File::create(at("tree/large")).unwrap();
    let mut piece = vec![1; 1 << 16];
    for offset in (0..LEN).step_by(piece.len()) {
        piece[..8].copy_from_slice(&offset.to_le_bytes());
        large.write_all_at(&piece[..piece.len().min((LEN - offset) as usize)], offset).unwrap();
    }
    // These come after it, so that their block and their fragment lie beyond 4 GiB.
    fs::write(at("tree/later"), crate::support::noise(300_000, 1)).unwrap();
    fs::write(at("tree/small"), "small").unwrap();
    let run = |words: &str| ours("backhand").words(words).current_dir(scratch.path()).succeeds();
    let assert_is_the_tree = |found: &std::path::Path| {
        Run::new("diff").arg("-r").arg(at("tree")).arg(found).succeeds();
    };

    run("mksquashfs tree image -noD -no-duplicates -quiet");
    assert!(fs::metadata(at("image")).unwrap().len() > 5 << 30);
    assert_is_the_tree(Mount::image(&at("image")).path());

    fs::remove_file(at("tree/small")).unwrap();
    run("edit image -o edited --rm /small");
    fs::remove_file(at("image")).unwrap();
    assert_is_the_tree(Mount::image(&at("edited")).path());
    run("unsquashfs -d out edited");
    assert_is_the_tree(&at("out"));
}
