//! All that follows the data, in the order that readers insist on, and the superblock.

use super::WriteStats;
use super::ids::IdTable;
use super::inode_order::InodeOrder;
use super::inodes::InodeTables;
use super::metadata::MetadataTable;
use super::placements::Placements;
use super::plan::WritePlan;
use super::sink::CountingSink;
use crate::error::Result;
use crate::format::tables::put_integer;
use crate::model::{ABSENT, SuperBlock, flag};
use crate::parallel::Pool;
use crate::tree::Tree;

pub(super) fn write<'t>(
    tree: &'t Tree<'t>,
    plan: &'t WritePlan,
    mut order: InodeOrder,
    placed: Placements,
    pool: &Pool<'t>,
    out: &mut CountingSink<'_>,
    stats: &mut WriteStats,
) -> Result<SuperBlock> {
    let _span = tracing::debug_span!("tables").entered();
    let dialect = &plan.kind.dialect;
    let layout = &plan.layout;
    let leaves = std::mem::take(&mut order.leaves);
    let order = &order;
    let mut inodes = InodeTables::build(tree, plan, order, leaves, &placed, pool, out)?;
    (stats.inode_bytes, stats.directory_bytes) = (inodes.table.len(), inodes.directories.len());

    let mut fragments = MetadataTable::new(plan, layout.compress_fragments, pool);
    for block in &placed.fragments {
        dialect.write_fragment(&mut fragments.pending, block)?;
    }
    // The root is the last inode.
    let root_inode = inodes.table.reference(inodes.places.of(order.inode_count))?;
    let inode_table = inodes.table.write(out)?;
    let dir_table = inodes.directories.write(out)?;
    let frag_table = fragments.write_indexed(out, Vec::new())?;
    let export_table = match layout.export_table {
        true => write_exports(plan, order, &mut inodes, pool, out)?,
        false => ABSENT,
    };
    let (id_table, gid_table) = write_ids(plan, order, pool, out)?;
    let xattr_table = inodes.xattrs.write(&tree.xattr_sets, plan, pool, out)?;

    let flag_if = |condition: bool, flag: u16| if condition { flag } else { 0 };
    let flags = (layout.flags() | plan.kept_flags)
        & !flag_if(xattr_table != ABSENT, flag::NO_XATTRS)
        | flag_if(plan.option_bytes.is_some(), flag::OPTIONS)
        | flag_if(dialect.check_bytes, flag::CHECK_BYTES);
    let bytes_used = out.position();
    Ok(SuperBlock {
        magic: dialect.magic,
        inode_count: order.inode_count,
        mod_time: if dialect.size_in_time { bytes_used as u32 } else { plan.time },
        block_size: plan.block_size,
        frag_count: placed.fragments.len() as u32,
        compressor: plan.declared,
        block_log: plan.block_size.ilog2() as u16,
        id_count: order.ids.uids.ids.len() as u16,
        gid_count: order.ids.gids.as_ref().map_or(0, |gids| gids.ids.len() as u16),
        version_major: dialect.major,
        version_minor: dialect.minor,
        flags,
        root_inode,
        bytes_used,
        id_table,
        gid_table,
        xattr_table,
        inode_table,
        dir_table,
        frag_table,
        export_table,
    })
}

/// The export table gives each inode by its number.
fn write_exports<'t>(
    plan: &'t WritePlan,
    order: &InodeOrder,
    inodes: &mut InodeTables<'_, '_>,
    pool: &Pool<'t>,
    out: &mut CountingSink<'_>,
) -> Result<u64> {
    let mut table = MetadataTable::new(plan, plan.layout.compress_inodes, pool);
    for number in 1..=order.inode_count {
        let reference = inodes.table.reference(inodes.places.of(number))?;
        put_integer(&mut table.pending, reference, 8, plan.kind.dialect.endian);
        table.submit_full_blocks()?;
    }
    table.write_indexed(out, Vec::new())
}

/// Returns the positions of the ids and of the gids.
fn write_ids<'t>(
    plan: &'t WritePlan,
    order: &InodeOrder,
    pool: &Pool<'t>,
    out: &mut CountingSink<'_>,
) -> Result<(u64, u64)> {
    let dialect = &plan.kind.dialect;
    let layout = &plan.layout;
    let bytes_of = |table: &IdTable| {
        let mut bytes = Vec::new();
        table.ids.iter().for_each(|id| put_integer(&mut bytes, (*id).into(), 4, dialect.endian));
        bytes
    };
    let Some(gids) = &order.ids.gids else {
        // AVM's writer never compresses the ids.
        let compress = layout.compress_ids && layout.compress_inodes && !dialect.size_in_time;
        let mut table = MetadataTable::new(plan, compress, pool);
        table.pending = bytes_of(&order.ids.uids);
        return Ok((table.write_indexed(out, Vec::new())?, ABSENT));
    };
    let uid_table = out.write(&bytes_of(&order.ids.uids))?;
    Ok((uid_table, if gids.ids.is_empty() { 0 } else { out.write(&bytes_of(gids))? }))
}
