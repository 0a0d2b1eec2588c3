//! Threads start only with the `parallel` feature, and only as many as were asked for.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fs, io, thread};

use backhand::compression::Compressor;
use backhand::inspect::VerifyOptions;
use backhand::{Extractor, FilesystemWriter, Image, OpenOptions, Parallelism, ReadAt};

use crate::support::*;

/// An input that counts threads whenever it is read.
struct Watched {
    bytes: Vec<u8>,
    most_threads: AtomicUsize,
}

impl ReadAt for Watched {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        // A thread inherits the name of its starter, which tells ours from those of other tests.
        let name = fs::read("/proc/thread-self/comm")?;
        let tasks = fs::read_dir("/proc/self/task")?.flatten();
        let ours =
            tasks.filter(|task| fs::read(task.path().join("comm")).is_ok_and(|it| it == name));
        self.most_threads.fetch_max(ours.count(), Relaxed);
        self.bytes.read_at(buffer, offset)
    }

    fn size(&self) -> io::Result<u64> {
        self.bytes.size()
    }
}

fn assert_threads(name: &str, operation: fn(&Image, Parallelism)) {
    let mut writer = writer_with(Compressor::Lz4, 1 << 17);
    writer.push_file(&text(1, 2 << 20)[..], "large", FILE).unwrap();
    let bytes = bytes_of(&mut writer);
    for asked in [1, 3] {
        let input = Watched { bytes: bytes.clone(), most_threads: AtomicUsize::new(0) };
        let image = OpenOptions::new().open_source(&input).unwrap();
        // The threads that wrote the image may still have been ending, under this thread's name.
        input.most_threads.store(0, Relaxed);
        thread::scope(|scope| {
            let caller = thread::Builder::new().name(format!("{asked} to {name}"));
            caller.spawn_scoped(scope, || operation(&image, Parallelism::threads(asked))).unwrap();
        });
        let wanted = if cfg!(feature = "parallel") { asked } else { 1 };
        assert_eq!(input.most_threads.load(Relaxed), wanted);
    }
}

#[test]
fn extracting() {
    assert_threads("extract", |image, parallelism| {
        let scratch = tempfile::tempdir().unwrap();
        Extractor::new(image).parallelism(parallelism).extract(scratch.path().join("out")).unwrap();
    });
}

#[test]
fn copying() {
    assert_threads("copy", |image, parallelism| {
        let file = image.metadata("large").unwrap();
        image.copier(parallelism).copy(&file, "large", &mut io::sink()).unwrap();
    });
}

#[test]
fn verifying() {
    assert_threads("verify", |image, parallelism| {
        image.verify(&VerifyOptions::new().parallelism(parallelism)).unwrap();
    });
}

#[test]
fn recompressing() {
    assert_threads("write", |image, parallelism| {
        let mut writer = FilesystemWriter::from_image(image).unwrap();
        writer.set_parallelism(parallelism);
        writer.set_block_size(1 << 16);
        bytes_of(&mut writer);
    });
}

#[cfg(feature = "parallel")]
#[test]
fn a_busy_pool_does_not_hold_up_the_caller() {
    use std::sync::{Arc, Barrier, mpsc};

    let pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap());
    let barrier = Arc::new(Barrier::new(3));
    let held = Arc::clone(&barrier);
    pool.spawn_broadcast(move |_| _ = [held.wait(), held.wait()]);
    barrier.wait();
    let (done, is_done) = mpsc::channel();
    thread::spawn(move || {
        let mut writer = writer_with(Compressor::Lz4, 1 << 17);
        writer.set_parallelism(Parallelism::pool(Arc::clone(&pool)));
        writer.push_file(&text(1, 2 << 20)[..], "large", FILE).unwrap();
        let image = Image::from_bytes(bytes_of(&mut writer)).unwrap();
        done.send(image.verify(&VerifyOptions::new().parallelism(Parallelism::pool(pool))).is_ok())
    });
    // The pool is released only afterwards, so the time merely turns a hang into a failure.
    assert_eq!(is_done.recv_timeout(std::time::Duration::from_secs(120)), Ok(true));
    barrier.wait();
}
