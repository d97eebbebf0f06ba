//! Clusters, each of which is one block. Libraries use these instructions even in kernels that ask for no cluster.

use super::prelude::*;
use super::sync;
use crate::ir::Access;

const QUERY: &str = "query_cancel is_canceled get_first_ctaid get_first_ctaid::* v4";

pub const OPCODES: &[Opcode] = &[
    op("barrier", 0..=0, "", "cluster arrive wait release relaxed acquire aligned", barrier),
    op("clusterlaunchcontrol", 2..=2, "b128", "try_cancel async shared::cta mbarrier::complete_tx::bytes", try_cancel),
    op("clusterlaunchcontrol", 2..=2, "pred b32 b128", QUERY, query_cancel),
];

fn barrier(i: &Ins) -> Result<()> {
    if i.require(&[("arrive", false), ("wait", true)])? {
        sync::block_barrier(i.b);
    }
    Ok(())
}

/// A request to take over a block that has not started may always fail, and ours do.
fn try_cancel(i: &Ins) -> Result<()> {
    let (space, response) = i.address(0)?;
    i.b.store_vector(Access { space, count: 4, volatile: false }, response, &[i.b.u32(0); 4]);
    sync::complete_bytes(i.address(1)?, i.b.u32(16));
    Ok(())
}

/// After a failed request, the first block's number is undefined.
fn query_cancel(i: &Ins) -> Result<()> {
    if i.has("is_canceled") {
        return i.set(i.b.bool(false));
    }
    i.write_vector(0, Scalar::B32, &[i.b.u32(0); 4][..i.vector_length()])
}
