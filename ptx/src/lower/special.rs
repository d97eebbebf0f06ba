//! Special registers.

use super::prelude::*;
use crate::{Argument, Buffer, Target};

const NAMES: &str = "tid ntid ctaid nctaid laneid warpid nwarpid smid nsmid gridid lanemask_eq lanemask_lt lanemask_le \
    lanemask_gt lanemask_ge clock clock_hi clock64 globaltimer globaltimer_lo globaltimer_hi dynamic_smem_size \
    total_smem_size aggr_smem_size clusterid nclusterid cluster_ctaid cluster_nctaid cluster_ctarank cluster_nctarank \
    is_explicit_cluster current_graph_exec";
const PREFIXES: [&str; 3] = ["envreg", "pm", "reserved_smem_offset"];

pub fn is_special_register(stem: &str) -> bool {
    stem.strip_prefix('%').is_some_and(|name| {
        NAMES.split(' ').any(|known| known == name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    })
}

pub fn read<'b>(b: &'b Builder, target: &Target, spelling: &str) -> Result<Val<'b>> {
    let (name, component) = spelling[1..].split_once('.').unwrap_or((&spelling[1..], ""));
    let vector = |of_axis: &dyn Fn(u8) -> Val<'b>| match component {
        "x" => Ok(of_axis(0)),
        "y" => Ok(of_axis(1)),
        "z" => Ok(of_axis(2)),
        "w" => Ok(b.u32(0)),
        _ => Err(unsupported!("`{spelling}` must be read one component at a time")),
    };
    let own_bit = || b.u32(1) << b.input(Input::Lane);
    let clock = || {
        if target.clock {
            Ok(b.op(Op::Clock, B64, &[]))
        } else {
            Err(unsupported!("this device has no clock for `{spelling}`"))
        }
    };
    Ok(match name {
        "tid" => vector(&|axis| b.input(Input::Thread(axis)))?,
        "ntid" => vector(&|axis| b.input(Input::BlockSize(axis)))?,
        // Every cluster is one block.
        "ctaid" | "clusterid" => vector(&|axis| b.input(Input::Block(axis)))?,
        "nctaid" | "nclusterid" => vector(&|axis| b.argument(Argument::GridSize(axis)))?,
        "cluster_ctaid" | "cluster_ctarank" | "is_explicit_cluster" => b.u32(0),
        "cluster_nctaid" | "cluster_nctarank" => b.u32(1),
        "laneid" => b.input(Input::Lane),
        "warpid" => b.thread_index() >> 5,
        "nwarpid" => b.u32(64),
        "smid" => b.u32(0),
        "nsmid" => b.u32(1),
        "lanemask_eq" => own_bit(),
        "lanemask_lt" => own_bit() - 1,
        "lanemask_le" => (own_bit() << 1) - 1,
        "lanemask_gt" => -(own_bit() << 1),
        "lanemask_ge" => -own_bit(),
        "clock" | "clock64" | "globaltimer" | "globaltimer_lo" => clock()?,
        "clock_hi" | "globaltimer_hi" => clock()? >> 32,
        "dynamic_smem_size" => b.argument(Argument::DynamicSharedBytes),
        "total_smem_size" | "aggr_smem_size" => {
            b.input(Input::DynamicShared) + b.argument(Argument::DynamicSharedBytes)
        }
        // Cooperative groups find the counter for grid-wide barriers here.
        "envreg1" => b.buffer(Buffer::Scratch) >> 32,
        "envreg2" => b.buffer(Buffer::Scratch),
        _ if name.starts_with("envreg") || name.starts_with("pm") => b.u32(0),
        // Cooperative groups keep the state of tiles wider than a warp in shared memory that the driver sets aside.
        "reserved_smem_offset_1" => b.input(Input::ReservedShared),
        _ => return Err(unsupported!("`{spelling}` is not supported")),
    })
}
