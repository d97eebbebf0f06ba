//! The driver's own operations: launches and copies beside OpenCL's, and look-ups among many allocations.

use std::cell::RefCell;

use anyhow::Result;
use cuda_api::*;
use cuda_client::{Context, check};

use crate::cuda::CudaLaunch;
use crate::opencl::OpenCl;
use crate::suite::{tiny, tiny_loop};
use crate::timing::best_of;
use crate::workload::{Prepared, Workload};

const LAUNCHES: u32 = 2000;
const MANY_ALLOCATIONS: usize = 100_000;
const LOOK_UPS: usize = 10_000;

/// A label, and the seconds that one operation takes us and the baseline.
pub type Row = (String, [f64; 2]);

pub fn measure(context: Context, opencl: &OpenCl, rounds: u32) -> Result<Vec<Row>> {
    let mut rows = Vec::from(launches(context, opencl, "", &tiny(), rounds)?);
    rows.extend(launches(context, opencl, ", with a loop", &tiny_loop(), rounds)?);
    for (size, bytes) in [("4 KiB", 4 << 10), ("1 MiB", 1 << 20), ("64 MiB", 64 << 20)] {
        rows.extend(copies(context, opencl, size, bytes, rounds)?);
    }
    rows.push(look_ups(context, rounds)?);
    Ok(rows)
}

fn launches(context: Context, opencl: &OpenCl, kind: &str, workload: &Workload, rounds: u32) -> Result<[Row; 3]> {
    let module = context.load(&std::fs::read_to_string(workload.ptx()?)?)?;
    let (ours, twin) = (CudaLaunch::new(context, &module, workload)?, opencl.prepare(workload, "long")?);
    let graph = ours.graph(LAUNCHES)?;
    // A mean over many, since the best of single launches would hide the cost of waking threads.
    let singly = |side: &dyn Prepared| (0..LAUNCHES).try_for_each(|_| side.run(1));
    let sides: [&dyn Fn() -> _; _] =
        [&|| ours.run(LAUNCHES), &graph, &|| twin.run(LAUNCHES), &|| singly(&ours), &|| singly(&twin)];
    let [plain, replayed, native, waited, native_waited] = best_of(rounds, sides)?.map(|all| all / f64::from(LAUNCHES));
    Ok([
        (format!("A warm launch in a batch{kind}"), [plain, native]),
        (format!("A launch replayed from a graph{kind}"), [replayed, native]),
        (format!("One launch and the wait for it{kind}"), [waited, native_waited]),
    ])
}

/// Each operation is waited for.
fn copies(context: Context, opencl: &OpenCl, size: &str, bytes: usize, rounds: u32) -> Result<Vec<Row>> {
    let (api, repeats, host) = (context.api, ((4 << 20) / bytes).max(1), RefCell::new(vec![1_u32; bytes / 4]));
    let (ours, our_other) = (context.upload(&host.borrow())?, context.upload(&host.borrow())?);
    let (theirs, their_other) = (opencl.buffer(&host.borrow())?, opencl.buffer(&host.borrow())?);
    let row = |what: &str, ours: &dyn Fn() -> CUresult, theirs: &dyn Fn() -> Result<()>| {
        let ours = || (0..repeats).try_for_each(|_| check(ours(), what).and_then(|()| context.synchronize()));
        let times = best_of(rounds, [&ours, &|| (0..repeats).try_for_each(|_| theirs())])?;
        Ok((format!("{what} {size}"), times.map(|time| time / repeats as f64)))
    };
    let start = || host.borrow_mut().as_mut_ptr().cast();
    // SAFETY: every buffer has `bytes` bytes.
    unsafe {
        [
            row("Upload", &|| api.cuMemcpyHtoD_v2(ours.address, start(), bytes), &|| theirs.write(&host.borrow())),
            row("Download", &|| api.cuMemcpyDtoH_v2(start(), ours.address, bytes), &|| {
                theirs.read(&mut host.borrow_mut())
            }),
            row("Copy on the device", &|| api.cuMemcpyDtoD_v2(our_other.address, ours.address, bytes), &|| {
                theirs.copy_to(&their_other)
            }),
            row("Fill", &|| api.cuMemsetD32_v2(ours.address, 7, bytes / 4), &|| theirs.fill(7)),
        ]
        .into_iter()
        .collect()
    }
}

/// A small copy finds its allocation, as every call that takes an address does.
fn look_ups(context: Context, rounds: u32) -> Result<Row> {
    let allocate = |count| (0..count).map(|_| context.zeroed::<u32>(1)).collect::<Result<Vec<_>>>();
    let few = allocate(100)?;
    let time = || best_of(rounds, [&|| few.iter().cycle().take(LOOK_UPS).try_for_each(|buffer| buffer.write(&[1]))]);
    let ([before], _many) = (time()?, allocate(MANY_ALLOCATIONS - few.len())?);
    let [after] = time()?;
    Ok((
        "A 4-byte upload among 100,000 allocations, against among 100".into(),
        [after, before].map(|time| time / LOOK_UPS as f64),
    ))
}
