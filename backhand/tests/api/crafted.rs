//! Small images that ask for far more than their size. The command tests use them too.

const NONE: u32 = u32::MAX;
const BLOCK_SIZE: u32 = 1 << 20;
const DATA_START: u32 = 96;

const DIR: u16 = 1;
const FILE: u16 = 2;
const SYMLINK: u16 = 3;
const FIFO: u16 = 6;

/// An inode's type, and its block within the inode table.
type Inode = (u16, u32);
/// A listing's block within the directory table, and its length.
type Listing = (u32, u32);

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// An LZ4 block for bytes that repeat after `period`.
fn lz4(plain: &[u8], period: usize) -> Vec<u8> {
    let length = |rest: usize| [vec![255; rest / 255], vec![(rest % 255) as u8]].concat();
    let start = &plain[..period];
    let end = &plain[plain.len() - 12..];
    let matched = length(plain.len() - period - 12 - 19);
    [&[0xff], &length(period - 15)[..], start, &[period as u8, 0], &matched, &[0xc0], end].concat()
}

/// Starts a metadata block, and returns its position in the table.
fn append(table: &mut Vec<u8>, bytes: &[u8]) -> u32 {
    let position = table.len() as u32;
    for plain in bytes.chunks(8192) {
        let repeats = plain.len() > 64 && plain[16..] == plain[..plain.len() - 16];
        let (stored, flag) = if repeats { (lz4(plain, 16), 0) } else { (plain.to_vec(), 0x8000) };
        table.extend((stored.len() as u16 | flag).to_le_bytes());
        table.extend(stored);
    }
    position
}

#[derive(Default)]
struct Builder {
    inodes: Vec<u8>,
    listings: Vec<u8>,
    /// How many fragments there are. All are the one data block, a megabyte of ones.
    fragments: u32,
    /// The pairs of the one set of xattrs, and the number that it claims.
    xattrs: Option<(Vec<u8>, u32)>,
}

fn data_block() -> Vec<u8> {
    lz4(&vec![1; BLOCK_SIZE as usize], 16)
}

impl Builder {
    /// Always in the extended form.
    fn inode(&mut self, file_type: u16, fields: &[u32], rest: &[u8]) -> Inode {
        let common = words(&[u32::from(file_type + 7) | 0o755 << 16, 0, 0, 1]);
        (file_type, append(&mut self.inodes, &[&common, &words(fields), rest].concat()))
    }

    fn fifo(&mut self, links: u32, xattrs: u32) -> Inode {
        self.inode(FIFO, &[links, xattrs], &[])
    }

    fn symlink(&mut self, target: &[u8]) -> Inode {
        self.inode(SYMLINK, &[1, target.len() as u32], &[target, &words(&[NONE])].concat())
    }

    fn file(&mut self, size: u64, fragment: u32, blocks: &[u32]) -> Inode {
        let low = size as u32;
        let high = (size >> 32) as u32;
        self.inode(FILE, &[DATA_START, 0, low, high, 0, 0, 1, fragment, 0, NONE], &words(blocks))
    }

    fn listing(&mut self, entries: impl IntoIterator<Item = (String, Inode)>) -> Listing {
        let mut bytes = Vec::new();
        for (name, (file_type, block)) in entries {
            bytes.extend(words(&[
                0,
                block,
                1,
                0,
                u32::from(file_type) | (name.len() as u32 - 1) << 16,
            ]));
            bytes.extend(name.bytes());
        }
        (append(&mut self.listings, &bytes), bytes.len() as u32)
    }

    fn dir_of(&mut self, (block, len): Listing) -> Inode {
        self.inode(DIR, &[2, len + 3, block, 1, 0, NONE], &[])
    }

    fn dir(&mut self, entries: impl IntoIterator<Item = (String, Inode)>) -> Inode {
        let listing = self.listing(entries);
        self.dir_of(listing)
    }

    /// `count` directories that share one listing of `count` names for `inodes` in turn.
    fn square(&mut self, count: usize, inodes: &[Inode]) -> Inode {
        let names = || (0..count).map(|number| format!("{number:04}"));
        let shared = self.listing(names().zip(inodes.iter().copied().cycle()));
        let directories: Vec<_> = names().map(|name| (name, self.dir_of(shared))).collect();
        self.dir(directories)
    }

    fn chain(&mut self, depth: usize, name: &str, leaf: Inode) -> Inode {
        (0..depth).fold(leaf, |child, _| self.dir([(name.to_owned(), child)]))
    }

    fn finish(&self, (_, root): Inode) -> Vec<u8> {
        let mut image = [vec![0; DATA_START as usize], data_block()].concat();
        let mut place = |bytes: &[u8]| {
            image.extend(bytes);
            (image.len() - bytes.len()) as u32
        };
        let inodes = place(&self.inodes);
        let listings = place(&self.listings);
        let mut table = |entries: &[u8], header: &[u32], slots: u32| {
            let mut block = Vec::new();
            append(&mut block, entries);
            let slot = words(&[place(&block), 0]);
            (place(&[words(header), slot.repeat(slots as usize)].concat()), place(&[]))
        };
        let fragment = words(&[DATA_START, 0, data_block().len() as u32, 0]);
        let (fragments, _) = table(&fragment.repeat(512), &[], self.fragments.div_ceil(512));
        let (ids, mut end) = table(&[0; 4], &[], 1);
        let mut xattrs = [NONE; 2];
        if let Some((pairs, count)) = &self.xattrs {
            let start = end;
            table(pairs, &[], 0);
            (xattrs[0], end) = table(&words(&[0, 0, *count, 0]), &[start, 0, 1, 0], 1);
            xattrs[1] = 0;
        }
        let counts = [0x7371_7368, 2, 0, BLOCK_SIZE, self.fragments, 5 | 20 << 16, 1 << 16, 4];
        let places = [root << 16, root >> 16, end, 0, ids, 0, xattrs[0], xattrs[1], inodes, 0];
        let rest = [listings, 0, fragments, 0, NONE, NONE];
        image[..96].copy_from_slice(&words(&[&counts[..], &places, &rest].concat()));
        image
    }
}

fn build(root: impl FnOnce(&mut Builder) -> Inode) -> Vec<u8> {
    let mut builder = Builder::default();
    let root = root(&mut builder);
    builder.finish(root)
}

fn square_of(count: usize, inodes: impl FnOnce(&mut Builder) -> Vec<Inode>) -> Vec<u8> {
    build(|it| {
        let inodes = inodes(it);
        it.square(count, &inodes)
    })
}

pub fn deep_nesting() -> Vec<u8> {
    build(|it| {
        let leaf = it.fifo(1, NONE);
        it.chain(4200, "d", leaf)
    })
}

pub fn long_paths() -> Vec<u8> {
    build(|it| {
        let leaf = it.fifo(1, NONE);
        it.chain(2000, &"d".repeat(255), leaf)
    })
}

pub fn shared_listings() -> Vec<u8> {
    square_of(1200, |it| vec![it.file(0, NONE, &[])])
}

/// Each hard link repeats a first name of 25 KB.
pub fn links_to_a_long_path() -> Vec<u8> {
    build(|it| {
        let leaf = it.fifo(2, NONE);
        let first = it.chain(100, &"d".repeat(255), leaf);
        let rest = it.square(80, &[leaf]);
        it.dir([("a".into(), first), ("b".into(), rest)])
    })
}

/// Each entry's inode is in another block than any that the cache holds.
pub fn scattered_inodes() -> Vec<u8> {
    square_of(600, |it| (0..600).map(|_| it.fifo(1, NONE)).collect())
}

pub fn shared_block_lists() -> Vec<u8> {
    square_of(30, |it| vec![it.file(1 << 37, NONE, &[0; 1 << 17])])
}

pub fn long_link_targets() -> Vec<u8> {
    square_of(200, |it| vec![it.symlink(&[b't'; 4000])])
}

/// Each target is read to its end before it turns out to be damaged.
pub fn damaged_link_targets() -> Vec<u8> {
    square_of(200, |it| vec![it.symlink(&[&[b't'; 65000][..], b"\0"].concat())])
}

/// `/a` leads through 40 links of 30,000 names each.
pub fn link_maze() -> Vec<u8> {
    build(|it| {
        let link = it.symlink(&[&b"d/../e/../././//".repeat(4000)[..], b"a"].concat());
        let empty = it.dir([]);
        let filler = (0..200).map(|number| (format!("b{number:03}"), empty));
        let ends = [("d".into(), empty), ("e".into(), empty)];
        it.dir([("a".into(), link)].into_iter().chain(filler).chain(ends))
    })
}

fn with_xattrs(surplus: u32) -> Vec<u8> {
    square_of(100, |it| {
        let pair = [&words(&[1 << 16])[..], b"a", &words(&[65527]), &[b'v'; 65527]].concat();
        it.xattrs = Some((pair.repeat(4), 4 + surplus));
        vec![it.fifo(1, 0)]
    })
}

pub fn xattr_flood() -> Vec<u8> {
    with_xattrs(0)
}

/// The set is read to its end before it turns out to be damaged.
pub fn damaged_xattr_flood() -> Vec<u8> {
    with_xattrs(1000)
}

pub fn decompression_bomb() -> Vec<u8> {
    square_of(160, |it| vec![it.file(BLOCK_SIZE.into(), NONE, &[data_block().len() as u32])])
}

/// Files of one byte, each of which needs a megabyte decoded.
pub fn fragment_hopping() -> Vec<u8> {
    square_of(200, |it| {
        it.fragments = 200;
        (0..200).map(|fragment| it.file(1, fragment, &[])).collect()
    })
}

/// `/a` is a hole of 128 GiB.
pub fn huge_sparse_file() -> Vec<u8> {
    build(|it| {
        let file = it.file(1 << 37, NONE, &[0; 1 << 17]);
        it.dir([("a".into(), file)])
    })
}

/// Plausible superblocks, one after the other, whose root is no directory.
pub fn superblock_flood(count: usize) -> Vec<u8> {
    let image = build(|it| it.fifo(1, NONE));
    [image[..96].repeat(count), image].concat()
}
