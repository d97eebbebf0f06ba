//! Whether features take time in proportion to their input.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use cuda_client::Context;
use toolchain::cuda::Nvcc;
use toolchain::workspace;

use crate::report::Table;

const GROWTH: u32 = 10;

pub fn measure(library: &Path, context: Context) -> Result<String> {
    let headings = ["     Size", "Time, ms", "At 10 times the size", "Growth"];
    let mut table = Table::new(&[("Feature", 38)], &headings);
    let mut row = |name: &str, size: &str, [small, large]: [f64; 2]| {
        let [small, large, growth] = [1e3 * small, 1e3 * large, large / small].map(|figure| format!("{figure:.2}"));
        table.row(&[name, size, &small, &large, &growth]);
    };

    let program =
        Nvcc::new()?.build(&[workspace::root().join("bench/programs/features.cu")], &["-O2", "-arch=compute_80"])?;
    let folder = library.parent().context("the library lies in no folder")?;
    let output = Command::new(program).env("LD_LIBRARY_PATH", folder).stdout(Stdio::null()).output()?;
    let report = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{report}");
    for line in report.lines() {
        let [name, size, small, large] =
            line.split('\t').collect::<Vec<_>>().try_into().ok().context(line.to_owned())?;
        row(name, size, [small.parse()?, large.parse()?]);
    }

    // hashcat's largest kernels have about this many.
    let instructions = 10_000;
    let times = [first_launch(context, instructions)?, first_launch(context, GROWTH * instructions)?];
    row("First launch of a hash, instructions", &instructions.to_string(), times);
    Ok(table.finish())
}

/// Seconds to load, compile and run rounds of a hash. Intel's compiler counts, since no cache has seen their constants.
fn first_launch(context: Context, instructions: u32) -> Result<f64> {
    let mut constants = fastrand::Rng::with_seed(std::time::UNIX_EPOCH.elapsed()?.as_nanos() as u64);
    let round = |number: u32| {
        let [a, b, c, d] = [0, 1, 2, 3].map(|offset| (number + offset) % 4);
        format!(
            "lop3.b32 %t, %r{b}, %r{c}, %r{d}, 0xca; add.u32 %t, %t, %r{a}; add.u32 %t, %t, {};
            shf.l.wrap.b32 %t, %t, %t, {}; add.u32 %r{a}, %t, %r{b};\n",
            constants.u32(..),
            1 + number % 31
        )
    };
    let text = format!(
        ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry hash(.param .u64 data) {{
            .reg .b32 %t, %r<4>; .reg .b64 %at; ld.param.u64 %at, [data]; mov.u32 %t, %tid.x; mad.wide.u32 %at, %t, 16, %at;
            ld.global.v4.u32 {{%r0, %r1, %r2, %r3}}, [%at];\n{}st.global.v4.u32 [%at], {{%r0, %r1, %r2, %r3}};
        }}",
        (0..instructions / 5).map(round).collect::<String>()
    );
    let (data, start) = (context.zeroed::<u32>(1024)?, Instant::now());
    // SAFETY: each thread updates its own four words.
    unsafe { context.load(&text)?.kernel("hash")?.launch([1; 3], [256, 1, 1], &[&data])? };
    context.synchronize().map(|()| start.elapsed().as_secs_f64())
}
