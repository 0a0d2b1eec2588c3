//! What a filesystem server needs: inodes by id, listings that resume, and few, shared reads.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use backhand::compression::Compressor;
use backhand::{BackhandError, Child, Image, ImagePath, Metadata, OpenOptions, ReadAt};

use crate::support::{DIR, FILE, assets, bytes_of, image_of, noise, text, writer_with};

fn listing(image: &Image, directory: &Metadata, offset: u64) -> Vec<Child> {
    image.children(directory, offset).unwrap().map(Result::unwrap).collect()
}

#[test]
fn every_dialect_reads_by_inode_as_it_does_by_path() {
    let images = assets().into_iter().map(|path| Image::open(path).unwrap());
    for image in images.filter(|image| image.compressor().can_read()) {
        for entry in image.walk().map(Result::unwrap) {
            let inode = image.inode(entry.metadata().id()).unwrap();
            assert_eq!(inode.header(), entry.metadata().header());
            if inode.is_file() {
                let content = image.read(entry.path()).unwrap();
                let mut buffer = vec![0; content.len() + 1];
                assert_eq!(image.read_at(&inode, &mut buffer, 0).unwrap(), content.len());
                assert!(buffer.starts_with(&content));
            }
            if !inode.is_dir() {
                continue;
            }
            let children = listing(&image, &inode, 0);
            assert_eq!(children.len(), image.read_dir(entry.path()).unwrap().count());
            for (index, child) in children.iter().enumerate().step_by(children.len() / 5 + 1) {
                let found = image.child(&inode, &child.name).unwrap();
                assert_eq!((found.id(), found.file_type()), (child.id, child.file_type));
                assert_eq!(listing(&image, &inode, child.next_offset), children[index + 1..]);
            }
        }
    }
}

#[test]
fn a_listing_with_an_index_resumes_behind_every_entry() {
    let mut writer = writer_with(Compressor::Lz4, 4096);
    for number in 0..3000 {
        writer.push_dir(format!("a-rather-long-name-{number:05}"), DIR).unwrap();
    }
    let image = image_of(&mut writer);
    let root = image.root().unwrap();
    let all = listing(&image, &root, 0);
    assert_eq!(all.len(), 3000);
    for (index, child) in all.iter().enumerate() {
        let next = image.children(&root, child.next_offset).unwrap().next().transpose().unwrap();
        assert_eq!(next.as_ref(), all.get(index + 1));
    }
    for name in ["", ".", "..", "a/b", "missing"] {
        assert!(matches!(image.child(&root, name), Err(BackhandError::NotFound)), "{name}");
    }
    assert!(image.inode(u64::MAX).is_err());
}

#[test]
fn threads_read_one_file_at_any_offset_through_a_small_cache() {
    let content = [text(1, 50_000), vec![0; 20_000], noise(2, 30_001)].concat();
    let mut writer = writer_with(Compressor::Gzip, 4096);
    writer.push_file(&content[..], "file", FILE).unwrap();
    let image = OpenOptions::new().cache_size(32 << 10).open_source(bytes_of(&mut writer)).unwrap();
    let file = image.metadata("file").unwrap();
    let read_from = |start: usize| {
        for offset in (start..content.len() + 5000).step_by(1777).rev() {
            let mut buffer = [0; 9000];
            let len = image.read_at(&file, &mut buffer, offset as u64).unwrap();
            let rest = content.get(offset..).unwrap_or_default();
            assert_eq!(buffer[..len], rest[..rest.len().min(9000)], "at {offset}");
        }
    };
    std::thread::scope(|scope| {
        for start in 0..4 {
            scope.spawn(move || read_from(start * 401));
        }
    });
    assert!(image.read_at(&image.root().unwrap(), &mut [0], 0).is_err());
}

struct Remote {
    bytes: Vec<u8>,
    requests: AtomicUsize,
}

impl ReadAt for Remote {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        self.requests.fetch_add(1, Ordering::Relaxed);
        self.bytes.read_at(buffer, offset)
    }

    fn size(&self) -> io::Result<u64> {
        self.requests.fetch_add(1, Ordering::Relaxed);
        self.bytes.size()
    }
}

#[test]
fn a_small_file_of_a_remote_image_takes_at_most_six_requests() {
    for directories in [1, 40, 400] {
        let mut writer = writer_with(Compressor::Gzip, 128 << 10);
        writer.push_file(&noise(1, 600_000)[..], "large", FILE).unwrap();
        for directory in 0..directories {
            writer.push_dir_all(format!("usr/share/{directory}"), DIR).unwrap();
            for file in 0..40 {
                let content = text(directory * 40 + file, 50);
                writer
                    .push_file(&content[..], format!("usr/share/{directory}/{file}"), FILE)
                    .unwrap();
            }
        }
        let remote = Remote { bytes: bytes_of(&mut writer), requests: AtomicUsize::new(0) };
        let image = OpenOptions::new().open_source(&remote).unwrap();
        assert_eq!(image.read("usr/share/0/7").unwrap(), text(7, 50));
        let requests = remote.requests.load(Ordering::Relaxed);
        assert!(requests <= 6, "{requests} requests with {directories} directories");
    }
}

#[test]
fn a_path_of_bytes_names_any_entry() {
    let path = ImagePath::new(b"/caf\xe9").join(r"a\b:c");
    let mut writer = writer_with(Compressor::Lz4, 4096);
    writer.push_dir(path.parent().unwrap(), DIR).unwrap();
    writer.push_file(&b"content"[..], &path, FILE).unwrap();
    let image = image_of(&mut writer);
    assert_eq!(image.read(&path).unwrap(), b"content");
    assert_eq!(path.components().collect::<Vec<_>>(), [&b"caf\xe9"[..], br"a\b:c"]);
    assert_eq!(image.walk().last().unwrap().unwrap().image_path(), path);
}
