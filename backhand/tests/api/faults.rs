//! Sources and sinks that fail or come up short, threads that share an image, and damage.

use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use backhand::compression::Compressor;
use backhand::inspect::{Target, VerifyOptions};
use backhand::{
    BackhandError, FilesystemWriter, Firmware, Image, Limits, OpenOptions, Parallelism, SeekSource,
};

use crate::support::{
    DIR, FILE, asset, assets, bytes_of, describe, noise, text, writable_compressors, writer_with,
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    /// One call fails.
    Error,
    /// From one call on, no byte is read or written.
    End,
    /// One call moves a single byte, which is no error.
    Short,
    /// One call is interrupted, which is none either.
    Interrupted,
}

/// The fault of the `at`-th call, among all the streams that share it.
struct Plan {
    fault: Fault,
    at: usize,
    calls: AtomicUsize,
}

impl Plan {
    fn wrap<T>(&self, stream: T) -> Faulty<'_, T> {
        Faulty(self, stream)
    }

    /// How many of `len` bytes this call may move.
    fn allow(&self, len: usize) -> io::Result<usize> {
        match (self.calls.fetch_add(1, Relaxed), self.fault) {
            (call, Fault::End) if call >= self.at => Ok(0),
            (call, _) if call != self.at => Ok(len),
            (_, Fault::Short) => Ok(len.min(1)),
            (_, Fault::Interrupted) => Err(io::ErrorKind::Interrupted.into()),
            _ => Err(io::Error::other("injected")),
        }
    }

    /// Seeking and flushing can only fail.
    fn allow_other(&self) -> io::Result<()> {
        if self.fault == Fault::Error { self.allow(0).map(drop) } else { Ok(()) }
    }
}

struct Faulty<'p, T>(&'p Plan, T);

impl<T: Read> Read for Faulty<'_, T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.allow(buffer.len())?;
        self.1.read(&mut buffer[..len])
    }
}

impl<T: Write> Write for Faulty<'_, T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.write(&bytes[..self.0.allow(bytes.len())?])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.allow_other()
    }
}

impl<T: Seek> Seek for Faulty<'_, T> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.allow_other().and_then(|()| self.1.seek(to))
    }
}

/// Runs `operation` with each fault at each call. A real fault must be an error that does not
/// blame the image, and any other must change nothing.
fn at_every_call(operation: impl Fn(&Plan) -> Result<Vec<u8>, BackhandError>) {
    let plan = |fault, at| Plan { fault, at, calls: AtomicUsize::new(0) };
    let expected = operation(&plan(Fault::Error, usize::MAX)).unwrap();
    for fault in [Fault::Error, Fault::End, Fault::Short, Fault::Interrupted] {
        for at in 0.. {
            let plan = plan(fault, at);
            let outcome = operation(&plan);
            if plan.calls.into_inner() <= at {
                assert!(at > 0 && outcome.unwrap() == expected);
                break;
            }
            match (fault, outcome) {
                (Fault::Error, Err(error)) => {
                    assert!(error.to_string().contains("injected"), "call {at}: {error}");
                }
                (Fault::End, Err(_)) => {}
                (Fault::Short | Fault::Interrupted, Ok(found)) => {
                    assert!(found == expected, "{fault:?} at call {at} changed the result");
                }
                (_, other) => panic!("{fault:?} at call {at}: {:?}", other.map(|_| "no error")),
            }
        }
    }
}

const KINDS: [&str; 3] = ["le_v4_0", "avm_be_v4_0", "le_v3_0_lzma4"];

fn sample(kind: &str) -> FilesystemWriter<'static> {
    let compressor = if kind.contains("lzma") { Compressor::Lzma } else { Compressor::Gzip };
    let mut writer = writer_with(compressor, 4096);
    writer.set_kind(kind.parse().unwrap());
    // Then only the data tells the dialect.
    writer.layout_mut().compress_inodes = false;
    writer.push_dir("etc", DIR).unwrap();
    for (path, len) in [("etc/a", 100), ("etc/b", 200), ("large", 5000)] {
        writer.push_file(&text(1, len)[..], path, FILE).unwrap();
    }
    if kind.contains("v4") {
        writer.set_xattr("large", "user.a", "value").unwrap();
    }
    writer
}

fn open<'a>(plan: &'a Plan, bytes: &'a [u8]) -> Result<Image<'a>, BackhandError> {
    Image::from_reader(plan.wrap(Cursor::new(bytes)))
}

#[test]
fn reading_reports_every_fault() {
    for bytes in KINDS.map(|kind| bytes_of(&mut sample(kind))) {
        at_every_call(|plan| {
            let image = open(plan, &bytes)?;
            let mut found = Vec::new();
            let mut copier = image.copier(Parallelism::threads(2));
            let mut sink = plan.wrap(&mut found);
            for entry in image.walk() {
                let entry = entry?;
                write!(sink, "{:?}", image.xattrs_of(entry.metadata())?.len())?;
                if entry.metadata().is_file() {
                    copier.copy(entry.metadata(), entry.path(), &mut sink)?;
                }
            }
            image.write_tar(&mut sink, &Default::default())?;
            Ok([found, image.read("large")?].concat())
        });
    }
}

#[cfg(unix)]
#[test]
fn extraction_reports_every_fault_and_leaves_no_partial_file() {
    let bytes = bytes_of(&mut sample("le_v4_0"));
    let image = Image::from_bytes(&bytes).unwrap();
    for threads in [1, 3] {
        at_every_call(|plan| {
            let out = tempfile::tempdir()?;
            let extractor = backhand::Extractor::new(&open(plan, &bytes)?);
            let outcome = extractor.parallelism(Parallelism::threads(threads)).extract(&out);
            let mut whole = Vec::new();
            for path in ["etc/a", "etc/b", "large"] {
                if let Ok(content) = std::fs::read(out.path().join(path)) {
                    assert!(content == image.read(path).unwrap(), "{path} is there in part");
                    whole.extend(content);
                }
            }
            outcome.map(|_| whole)
        });
    }
}

#[test]
fn writing_reports_every_fault() {
    let content = noise(1, 300_000);
    let new_writer = |threads| {
        let mut writer = writer_with(Compressor::Lz4, 1 << 16);
        writer.set_parallelism(Parallelism::threads(threads));
        writer
    };
    let mut archive = Vec::new();
    let image = Image::from_bytes(bytes_of(&mut sample("le_v4_0"))).unwrap();
    image.write_tar(&mut archive, &Default::default()).unwrap();
    for threads in [1, 3] {
        at_every_call(|plan| {
            let mut writer = new_writer(threads);
            let mut out = Cursor::new(Vec::new());
            writer.import_tar(plan.wrap(&archive[..]), "/", &Default::default())?;
            writer.push_file(plan.wrap(&content[..]), "noise", FILE)?;
            writer.write(plan.wrap(&mut out))?;
            writer.write_streamed(plan.wrap(&mut out))?;
            Ok(out.into_inner())
        });
    }
}

#[test]
fn editing_reports_every_fault() {
    for (kind, block_size) in KINDS.into_iter().zip([8192, 4096, 4096]) {
        let bytes = [b"a wrapper", &bytes_of(&mut sample(kind))[..]].concat();
        at_every_call(|plan| {
            let image = open(plan, &bytes)?;
            let mut out = Cursor::new(Vec::new());
            let mut writer = FilesystemWriter::from_image(&image)?;
            writer.set_parallelism(Parallelism::threads(2));
            writer.set_block_size(block_size);
            writer.remove("etc/a")?;
            Firmware::new(&image)?.write(&mut writer, plan.wrap(&mut out))?;
            Ok(out.into_inner())
        });
    }
}

#[test]
fn eight_threads_read_one_image() {
    let bytes = std::fs::read(asset("gzip.sqfs")).unwrap();
    let expected = describe(&Image::from_bytes(&bytes).unwrap());
    // With the least cache, the threads keep evicting each other's blocks.
    let image = OpenOptions::new().cache_size(0).open_source(SeekSource::new(Cursor::new(&bytes)));
    let image = image.unwrap();
    let start = std::sync::Barrier::new(8);
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let image = &image;
            let expected = &expected;
            let start = &start;
            scope.spawn(move || {
                start.wait();
                assert!(describe(image) == *expected);
                for (path, entry) in expected.iter().skip(thread).step_by(8) {
                    if entry.file_type == backhand::FileType::File {
                        assert!(image.read(path).unwrap() == entry.payload, "{path:?}");
                    }
                }
            });
        }
    });
}

/// Whether the walk, the first files and `verify` all find the image sound.
fn is_sound(bytes: &[u8]) -> Result<bool, BackhandError> {
    let mut limits = Limits::default();
    limits.max_output_bytes = Some(8 << 20);
    let image = OpenOptions::new().limits(limits).open_source(bytes)?;
    let mut copier = image.copier(Parallelism::threads(1));
    let entries = image.walk().collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>, _>>()?;
    for entry in entries.iter().filter(|entry| entry.metadata().is_file()).take(20) {
        copier.copy(entry.metadata(), entry.path(), &mut io::sink())?;
    }
    FilesystemWriter::from_image(&image)?;
    Ok(image.verify(&VerifyOptions::new().target(Target::Linux))?.is_ok())
}

/// The original with its metadata uncompressed, where a mutation reaches the parsers.
fn with_plain_metadata(image: &Image) -> Option<Vec<u8>> {
    let mut writer = FilesystemWriter::from_image(image).unwrap();
    writer.layout_mut().compress_inodes = false;
    let has_encoder = writable_compressors().contains(&image.compressor());
    (image.superblock().version_major > 1 && has_encoder).then(|| bytes_of(&mut writer))
}

#[test]
fn mutations_of_every_dialect_give_errors_and_no_panic() {
    for path in assets() {
        let original = std::fs::read(&path).unwrap();
        let plain = with_plain_metadata(&Image::from_bytes(&original).unwrap());
        let mut errors = 0;
        for bytes in plain.into_iter().chain([original]) {
            let image = Image::from_bytes(&bytes).unwrap();
            let start = image.offset() as usize;
            let it = image.superblock();
            let tables = start + it.inode_table as usize;
            let end = start + it.bytes_used as usize;
            for seed in 0..6 {
                let mut mutant = bytes.clone();
                let range = [start..start + 96, tables..end];
                let range = &range[usize::from(seed > 0)];
                for draw in noise(seed + end as u64, 5 << seed).chunks(5) {
                    let at = u32::from_le_bytes(draw[..4].try_into().unwrap()) as usize;
                    mutant[range.start + at % range.len()] ^= draw[4].max(1);
                }
                errors += usize::from(is_sound(&mutant).is_err());
            }
            assert!(is_sound(&bytes[..end - 1]).is_err(), "{path:?} opens though cut short");
        }
        assert!(errors > 0, "no mutation of {path:?} was noticed");
    }
}
