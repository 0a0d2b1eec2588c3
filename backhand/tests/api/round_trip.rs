//! Random trees under random settings come back whole, with the same bytes on any number of threads.

use std::path::PathBuf;

use backhand::compression::Compressor;
use backhand::{FileType, FilesystemWriter, NodeHeader, Parallelism, Xattr};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

#[derive(Debug, Clone)]
enum Shape {
    /// Runs of text, noise or zeros, each with a seed and a length.
    File(Vec<(u8, u64, usize)>),
    Dir,
    Symlink(String),
    Device(bool, u32),
    Pipe(bool),
    HardLink(Index),
}

#[derive(Debug, Clone)]
struct Planned {
    parent: Index,
    name: String,
    header: NodeHeader,
    xattrs: Vec<Xattr>,
    shape: Shape,
}

fn planned() -> impl Strategy<Value = Planned> {
    // Few seeds and round lengths make duplicates and exact blocks likely.
    let len = prop_oneof![0..300usize, select(vec![4096, 8192, 131072]), 0..20_000usize];
    let shape = prop_oneof![
        6 => vec((0..3u8, 0..3u64, len), 0..4).prop_map(Shape::File),
        3 => Just(Shape::Dir),
        1 => "[a-z/.]{1,300}".prop_map(Shape::Symlink),
        1 => any::<(bool, u32)>().prop_map(|(is_block, number)| Shape::Device(is_block, number)),
        1 => any::<bool>().prop_map(Shape::Pipe),
        2 => any::<Index>().prop_map(Shape::HardLink),
    ];
    let id = || prop_oneof![Just(0), 0..4u32, any::<u32>()];
    let header = (0..0o10000u16, id(), id(), any::<u32>());
    let value = (0..2u64, select(vec![0, 3, 9, 9000])).prop_map(|(seed, len)| noise(seed, len));
    let xattrs = btree_map("(user|trusted|security)\\.[ab]", value, 0..3);
    (any::<Index>(), "[a-cA-C é\\\\\n-]{1,3}|n{200,250}", header, xattrs, shape).prop_map(
        |(parent, name, (permissions, uid, gid, mtime), xattrs, shape)| Planned {
            header: NodeHeader { permissions, uid, gid, mtime },
            xattrs: xattrs.into_iter().map(|(name, value)| Xattr::new(name, value)).collect(),
            parent,
            name,
            shape,
        },
    )
}

/// Adds the entries to `writer`, and returns what the image must then hold.
fn build(writer: &mut FilesystemWriter, plan: &[Planned]) -> Description {
    let root = PathBuf::from("/");
    let described = |file_type, header, payload, xattrs, first_name| Described {
        file_type,
        header,
        payload,
        xattrs,
        first_name,
    };
    let root_header = NodeHeader::new(0o755, 0, 0, 0);
    let mut tree = Description::from([(
        root.clone(),
        described(FileType::Dir, root_header, vec![], vec![], root),
    )]);
    for Planned { parent, name, header, xattrs, shape } in plan.iter().cloned() {
        let (directories, others): (Vec<_>, Vec<_>) =
            tree.iter().partition(|(_, it)| it.file_type == FileType::Dir);
        let path = parent.get(&directories).0.join(backhand::ImagePath::new(&name).to_path());
        if tree.contains_key(&path) {
            assert!(writer.push_dir(&path, header).is_err());
            continue;
        }
        let (file_type, payload, pushed) = match shape {
            Shape::HardLink(_) if others.is_empty() => continue,
            Shape::HardLink(pick) => {
                let (existing, same) = *pick.get(&others);
                writer.push_hard_link(existing, &path).unwrap();
                tree.insert(path, same.clone());
                continue;
            }
            Shape::File(runs) => {
                let run = |(sort, seed, len)| {
                    [text, noise, |_, len| vec![0; len]][usize::from(sort)](seed, len)
                };
                let content: Vec<u8> = runs.into_iter().flat_map(run).collect();
                let pushed = writer.push_file(&content[..], &path, header);
                (FileType::File, content, pushed)
            }
            Shape::Dir => (FileType::Dir, vec![], writer.push_dir(&path, header)),
            Shape::Symlink(to) => {
                (FileType::Symlink, to.clone().into(), writer.push_symlink(to, &path, header))
            }
            Shape::Device(true, it) => (
                FileType::BlockDevice,
                it.to_le_bytes().into(),
                writer.push_block_device(it, &path, header),
            ),
            Shape::Device(false, it) => (
                FileType::CharDevice,
                it.to_le_bytes().into(),
                writer.push_char_device(it, &path, header),
            ),
            Shape::Pipe(true) => (FileType::Fifo, vec![], writer.push_fifo(&path, header)),
            Shape::Pipe(false) => (FileType::Socket, vec![], writer.push_socket(&path, header)),
        };
        pushed.unwrap();
        xattrs.iter().for_each(|it| writer.set_xattr(&path, &it.name, &it.value).unwrap());
        tree.insert(path.clone(), described(file_type, header, payload, xattrs, path));
    }
    let mut first_names = std::collections::HashMap::new();
    // On Windows, a `Path` with a backslash in a name does not sort as its bytes do.
    let mut in_order: Vec<_> = tree.iter_mut().collect();
    in_order.sort_by_cached_key(|(path, _)| {
        let bytes = backhand::AsImagePath::image_path_bytes(*path);
        bytes.split(|byte| *byte == b'/').map(<[u8]>::to_vec).collect::<Vec<_>>()
    });
    for (path, it) in in_order {
        it.first_name = first_names.entry(it.first_name.clone()).or_insert(path.clone()).clone();
    }
    tree
}

proptest! {
    #![proptest_config(Config {
        cases: 60,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    })]

    #[test]
    fn random_trees_round_trip(
        plan in vec(planned(), 0..70),
        compressor in select(writable_compressors()),
        block_log in prop_oneof![12..14u32, 12..=20u32],
        other_block_log in 12..=20u32,
        flips in vec(prop::bool::weighted(0.25), 10),
    ) {
        let mut writer = writer_with(compressor, 1 << block_log);
        let it = writer.layout_mut();
        let switches = [
            &mut it.fragments, &mut it.tail_ends, &mut it.deduplicate, &mut it.sparse,
            &mut it.export_table, &mut it.compress_inodes, &mut it.compress_ids,
            &mut it.compress_data, &mut it.compress_fragments, &mut it.compress_xattrs,
        ];
        switches.into_iter().zip(flips).for_each(|(switch, flip)| *switch ^= flip);
        let wanted = build(&mut writer, &plan);

        let [one, two, seven] = [(1, usize::MAX), (2, 0), (7, 1 << 20)].map(|(threads, memory)| {
            writer.set_parallelism(Parallelism::threads(threads));
            writer.set_memory_budget(memory);
            bytes_of(&mut writer)
        });
        prop_assert!(one == two && one == seven);
        let image = verified(one.clone());
        assert_same(&describe(&image), &wanted);

        let mut edit = FilesystemWriter::from_image(&image).unwrap();
        prop_assert_eq!(bytes_of(&mut edit).len(), one.len());
        prop_assert_eq!(edit.stats().blocks_encoded, 0);
        edit.set_compressor(backhand::FilesystemCompressor::new(Compressor::Lz4, None).unwrap());
        edit.set_block_size(1 << other_block_log);
        assert_same(&describe(&image_of(&mut edit)), &wanted);
    }
}
