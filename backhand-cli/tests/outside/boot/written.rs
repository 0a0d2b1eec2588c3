//! Ordinary images, from our commands and from squashfs-tools.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{XattrFlags, lsetxattr};
use tempfile::TempDir;

use super::Reads::{self, All, Nothing};
use super::assert_agreement;
use crate::support::{Run, asset, noise, ours, prose, sample_tree, scratch, theirs};

type Writer = fn(&str) -> Run;
const WRITERS: [(&str, Writer); 2] = [("ours", ours), ("squashfs-tools", theirs)];

/// A tree and the image that is made of it.
struct Bench(TempDir);

impl Bench {
    /// With every form of file that both boot loaders read.
    fn new() -> Self {
        let bench = Self(scratch());
        bench.write("boot/kernel", [prose(200_000), noise(140_000, 1)].concat());
        bench.write("boot/one-block", prose(128 << 10));
        bench.write("boot/zeros", vec![0; 150_000]);
        bench.write("etc/small", "small\n");
        bench.write("etc/with space é", noise(3000, 2));
        bench.write(&format!("etc/{}", "n".repeat(255)), "long\n");
        let sparse = File::create(bench.at("boot/sparse")).unwrap();
        sparse.write_all_at(b"before the hole", 0).unwrap();
        sparse.write_all_at(b"after the hole", 2 << 20).unwrap();
        fs::create_dir(bench.at("empty")).unwrap();
        fs::hard_link(bench.at("etc/small"), bench.at("boot/hard")).unwrap();
        symlink("boot/kernel", bench.at("vmlinuz")).unwrap();
        symlink("../etc", bench.at("boot/config")).unwrap();
        bench.tag("etc/small");
        bench
    }

    fn at(&self, name: &str) -> PathBuf {
        self.0.path().join("tree").join(name)
    }

    fn image(&self) -> PathBuf {
        self.0.path().join("image")
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.at(name).parent().unwrap()).unwrap();
        fs::write(self.at(name), content).unwrap();
    }

    fn tag(&self, name: &str) {
        lsetxattr(self.at(name), "trusted.mark", b"value", XattrFlags::empty()).unwrap();
    }

    fn pack(&self, writer: Writer, source: &Path, options: &str) {
        writer("mksquashfs").args([source, &self.image()]).arg("-quiet").words(options).succeeds();
    }

    /// How GRUB and U-Boot fare with the tree, from each writer.
    #[track_caller]
    fn check(&self, options: &str) -> [[Reads; 2]; 2] {
        WRITERS.map(|(name, writer)| {
            self.pack(writer, &self.at(""), &format!("-noappend {options}"));
            assert_agreement(&format!("{name} with {options:?}"), &self.image())
        })
    }
}

#[test]
fn codecs() {
    let bench = Bench::new();
    for (options, reads) in [
        ("-comp gzip", [All, All]),
        ("-comp gzip -Xwindow-size 9 -Xstrategy fixed,huffman_only", [All, All]),
        ("-comp lzo", [All, All]),
        ("-comp lzo -Xalgorithm lzo1x_1 -b 4K", [All, All]),
        ("-comp xz", [All, Nothing]),
        ("-comp xz -b 1M -Xdict-size 8K", [All, Nothing]),
        ("-comp lz4", [Nothing, All]),
        ("-comp zstd -b 1M", [Nothing, All]),
    ] {
        assert_eq!(bench.check(options), [reads; 2], "{options}");
    }
    // The build of squashfs-tools that we compare with has neither.
    for (options, reads) in
        [("-comp xz -Xlc 1 -Xlp 3 -Xpb 4", [All, Nothing]), ("-comp lzma", [Nothing; 2])]
    {
        bench.pack(ours, &bench.at(""), &format!("-noappend {options}"));
        assert_eq!(assert_agreement(options, &bench.image()), reads, "{options}");
    }
}

#[test]
#[ignore = "slow unless the library is optimised"]
fn the_smallest_asks_no_more_of_them() {
    let bench = Bench::new();
    for (codec, reads) in [
        ("gzip", [All, All]),
        ("lzo", [All, All]),
        ("xz", [All, Nothing]),
        ("lz4", [Nothing, All]),
        ("zstd", [Nothing, All]),
    ] {
        bench.pack(ours, &bench.at(""), &format!("-noappend -smallest -comp {codec}"));
        assert_eq!(assert_agreement(codec, &bench.image()), reads, "{codec}");
    }
}

#[test]
fn layouts() {
    let bench = Bench::new();
    for options in [
        "-b 4K -tailends",
        "-b 1M -no-sparse",
        "-no-fragments -no-exports -nopad",
        "-noI -noD -noF -noX -tailends",
    ] {
        assert_eq!(bench.check(options), [[All, All]; 2], "{options}");
    }
}

#[test]
fn a_branch_filter_that_grub_lacks() {
    let bench = Bench::new();
    // Calls to one address, which the filter for ARM64 makes alike.
    let calls = (0..40_000_u32).flat_map(|it| [0xd503_201f, 0x9400_0000 | (99_999 - 2 * it)]);
    bench.write("code", calls.flat_map(u32::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(bench.check("-comp xz -Xbcj arm64"), [[Reads::Some, Nothing]; 2]);
    assert_eq!(bench.check("-comp xz -Xbcj x86,arm"), [[All, Nothing]; 2]);
}

#[test]
fn edited_and_appended_to() {
    let bench = Bench::new();
    let addition = bench.0.path().join("addition");
    fs::create_dir_all(addition.join("more")).unwrap();
    fs::write(addition.join("more/file"), prose(5000)).unwrap();
    for (name, creator) in WRITERS {
        bench.pack(creator, &bench.at(""), "-noappend");
        bench.pack(ours, &addition, "");
        assert_eq!(assert_agreement(&format!("{name}, appended to"), &bench.image()), [All, All]);

        bench.pack(creator, &bench.at(""), "-noappend");
        bench.pack(theirs, &addition, "");
        let name = format!("{name}, appended to by squashfs-tools");
        assert_eq!(assert_agreement(&name, &bench.image()), [All, Nothing]);

        let edit = ours("backhand").words("edit --in-place").arg(bench.image());
        edit.words("--rm /boot/zeros --mv /more /boot/ --put")
            .arg(&addition)
            .arg("/new")
            .succeeds();
        assert_eq!(assert_agreement(&format!("{name}, edited"), &bench.image()), [All, All]);
    }
}

#[test]
fn large_directories() {
    let bench = Bench::new();
    // U-Boot has no trouble with a listing that begins in the first block of the table.
    (0..40).for_each(|number| bench.write(&format!("early/{number:0250}"), "early"));
    let mut seen = Vec::new();
    for (count, name_len) in [(200, 4), (500, 4), (900, 4), (900, 100)] {
        for number in 0..count {
            bench.write(&format!("many/{number:0name_len$}"), number.to_string());
        }
        bench.write("many/zz/file", "late");
        seen.extend(bench.check(""));
        fs::remove_dir_all(bench.at("many")).unwrap();
    }
    assert!(seen.contains(&[All, All]) && seen.contains(&[Reads::Some; 2]), "{seen:?}");
}

#[test]
fn xattrs_on_a_link() {
    let bench = Bench::new();
    bench.tag("vmlinuz");
    assert_eq!(bench.check(""), [[All, Nothing]; 2]);
    assert_eq!(bench.check("-no-xattrs"), [[All, All]; 2]);
}

#[test]
fn inodes_that_do_not_compress() {
    let bench = Bench::new();
    for seed in 0..6 {
        let letters = noise(4000, seed).into_iter().map(|byte| char::from(b'0' + byte % 64));
        symlink(letters.collect::<String>(), bench.at(&format!("boot/link-{seed}"))).unwrap();
    }
    let [_, squashfs_tools] = bench.check("-comp lz4");
    assert_eq!(squashfs_tools, [Nothing, Nothing]);
}

#[test]
fn trees_with_every_kind_of_entry() {
    let bench = Bench(scratch());
    sample_tree(&bench.at(""));
    bench.check("");
    bench.check("-no-xattrs");
    for name in ["gzip.sqfs", "xz.sqfs"] {
        assert_agreement(name, &asset(name));
    }
}
