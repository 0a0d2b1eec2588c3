//! The paths that a program which embeds the reader spends its time in, on an image in memory.
//!
//!     cargo bench --manifest-path benches/library/Cargo.toml

use std::hint::black_box;
use std::io::{Cursor, Read, Seek, SeekFrom};

use backhand::compression::Compressor;
use backhand::{FilesystemCompressor, FilesystemWriter, Image, NodeHeader};
use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};

const DIRECTORIES: u64 = 100;
const FILES: u64 = 10_000;
const LARGE_BYTES: u64 = 8 << 20;
const READ_BYTES: usize = 4096;

/// Numbers below `bound` that look random, and are the same on every run.
fn scattered(bound: u64) -> impl FnMut() -> u64 {
    let mut state = 1_u64;
    move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) % bound
    }
}

fn deep_path(file: u64) -> String {
    format!("usr/share/package-{}/file-{file}", file % DIRECTORIES)
}

fn wide_path(file: u64) -> String {
    format!("wide/file-{file}")
}

/// Small files in many directories, as many again in one, and a large file of text.
fn sample() -> Vec<u8> {
    let header = NodeHeader::new(0o755, 0, 0, 0);
    let mut writer = FilesystemWriter::default();
    writer.set_compressor(FilesystemCompressor::new(Compressor::Gzip, None).unwrap());
    for path in (0..FILES).flat_map(|file| [deep_path(file), wide_path(file)]) {
        writer.push_dir_all(path.rsplit_once('/').unwrap().0, header).unwrap();
        writer.push_file(path.as_bytes(), &path, header).unwrap();
    }
    let words = std::iter::repeat_with(scattered(1000)).map(|word| format!("word{word:03} "));
    let text: String = words.take(LARGE_BYTES as usize / 8).collect();
    writer.push_file(text.as_bytes(), "large", header).unwrap();
    let mut bytes = Cursor::new(Vec::new());
    writer.write(&mut bytes).unwrap();
    bytes.into_inner()
}

fn open(criterion: &mut Criterion, bytes: &[u8]) {
    let behind_kernel: Vec<u8> =
        std::iter::repeat_with(scattered(256)).map(|it| it as u8).take(2 << 20).collect();
    let behind_kernel = [&behind_kernel, bytes].concat();
    for (name, bytes) in [("open/at the start", bytes), ("open/behind 2 MiB", &behind_kernel)] {
        criterion.bench_function(name, |it| it.iter(|| Image::from_bytes(bytes).unwrap()));
    }
}

fn lookup(criterion: &mut Criterion, bytes: &[u8]) {
    let open = || Image::from_bytes(bytes).unwrap();
    for (name, path_of) in [("deep", deep_path as fn(u64) -> String), ("wide", wide_path)] {
        let (image, mut file) = (open(), scattered(FILES));
        criterion.bench_function(&format!("lookup/{name}, cached"), |it| {
            let path = || path_of(file());
            it.iter_batched(path, |path| image.metadata(path).unwrap(), BatchSize::SmallInput);
        });
        criterion.bench_function(&format!("lookup/{name}, first"), |it| {
            it.iter_batched_ref(
                || (open(), path_of(file())),
                |(image, path)| image.metadata(path).unwrap(),
                BatchSize::PerIteration,
            );
        });
    }
}

fn walk(criterion: &mut Criterion, bytes: &[u8]) {
    let count =
        || Image::from_bytes(bytes).unwrap().walk().map(Result::unwrap).fold(0, |n, _| n + 1);
    let mut group = criterion.benchmark_group("walk");
    group.throughput(Throughput::Elements(count()));
    group.bench_function("all entries", |it| it.iter(count));
}

fn random_read(criterion: &mut Criterion, bytes: &[u8]) {
    let image = Image::from_bytes(bytes).unwrap();
    let (mut large, mut buffer) = (image.open_file("large").unwrap(), [0; READ_BYTES]);
    let mut position = scattered(LARGE_BYTES - READ_BYTES as u64);
    criterion.bench_function("random read/4 KiB of a large file", |it| {
        it.iter(|| {
            large.seek(SeekFrom::Start(position())).unwrap();
            large.read_exact(black_box(&mut buffer)).unwrap();
        });
    });
    let mut file = scattered(FILES);
    criterion.bench_function("random read/a small file", |it| {
        let path = || deep_path(file());
        it.iter_batched(path, |path| image.read(path).unwrap(), BatchSize::SmallInput);
    });
}

fn all(criterion: &mut Criterion) {
    let bytes = sample();
    for benchmark in [open, lookup, walk, random_read] {
        benchmark(criterion, &bytes);
    }
}

criterion_group!(benches, all);
criterion_main!(benches);
