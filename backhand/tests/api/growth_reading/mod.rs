//! Reading takes work in proportion to its job. The work is counted in bytes read from the image.

mod scattered;
mod shared;
mod sparse;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use backhand::compression::Compressor;
use backhand::{Image, OpenOptions, ReadAt};

use crate::support::*;

/// An image that counts what is read of it. A block is read each time that it is decoded.
#[derive(Clone)]
struct Counted {
    bytes: Arc<Vec<u8>>,
    read: Arc<AtomicUsize>,
}

impl ReadAt for Counted {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let len = self.bytes[..].read_at(buffer, offset)?;
        self.read.fetch_add(len, Relaxed);
        Ok(len)
    }

    fn size(&self) -> io::Result<u64> {
        Ok(self.bytes.len() as u64)
    }
}

type Job<'j> = (&'j str, &'j dyn Fn(&Image<'static>));

impl Counted {
    fn new(bytes: Vec<u8>) -> Self {
        Self { bytes: bytes.into(), read: Arc::default() }
    }

    fn open(&self, options: OpenOptions) -> Image<'static> {
        let image = options.offset(0).open_source(self.clone()).unwrap();
        self.read.store(0, Relaxed);
        image
    }

    /// Gives each job the image freshly opened with a cache of two blocks, and lets it read the
    /// image's length `times` over.
    #[track_caller]
    fn assert_read_at_most(&self, times: f64, jobs: &[Job<'_>]) {
        let measure = |(name, job): &Job<'_>| {
            job(&self.open(OpenOptions::new().cache_size(0)));
            (name.to_string(), self.read.load(Relaxed) as f64 / self.bytes.len() as f64)
        };
        let counts: Vec<_> = jobs.iter().map(measure).collect();
        println!("{counts:.1?}");
        assert!(counts.iter().all(|(_, count)| *count <= times), "{counts:.1?}");
    }
}

#[test]
fn lookups_in_a_large_directory_read_its_index_once() {
    let name = |number: usize| format!("{number:0250}");
    let mut writer = writer_with(Compressor::Lz4, 4096);
    writer.layout_mut().compress_inodes = false;
    (0..20_000).for_each(|number| writer.push_fifo(name(number), FILE).unwrap());
    let counted = Counted::new(bytes_of(&mut writer));
    let image = counted.open(OpenOptions::new().cache_size(0).read_ahead(0));
    let root = image.root().unwrap();
    let listing: Vec<_> = image.children(&root, 0).unwrap().map(Result::unwrap).collect();

    counted.read.store(0, Relaxed);
    let numbers = (0..20_000).step_by(37);
    for number in numbers.clone() {
        assert_eq!(image.child(&root, name(number)).unwrap().id(), listing[number].id);
        let mut resumed = image.children(&root, listing[number].next_offset).unwrap();
        assert_eq!(resumed.next().transpose().unwrap().as_ref(), listing.get(number + 1));
    }
    // The index has twenty metadata blocks. The listing and the inode need a few.
    let blocks_each = counted.read.load(Relaxed) / 8192 / numbers.count();
    assert!(blocks_each <= 6, "{blocks_each}");
    for absent in ["!".to_owned(), name(777) + "x", "z".to_owned()] {
        assert!(!image.exists(absent).unwrap());
    }
}
