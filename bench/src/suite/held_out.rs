//! The kernels that were written after the compiler was tuned, to show how far that tuning carries.

use super::*;

pub fn add(suite: &mut Suite) {
    one_thread_for_each(suite);
    images(suite);
    cooperating(suite);
    lines(suite);
    loops(suite);
    squares(suite);
    blocks(suite);
}

fn one_thread_for_each(suite: &mut Suite) {
    let mut add = |name, kind, n: u32, check, mut arguments: Vec<Argument>| {
        arguments.push(int(n));
        suite.add(name, kind, [n.div_ceil(256), 1], [256, 1], check, arguments);
    };
    let n = 62_500;
    add("rotary", "transcendental", n, Floats, vec![unit(2 * n), zeros(2 * n), int(512)]);
    add("im2col", "streaming", n, Exact, vec![bits(252 * 252), zeros(9 * n), int(252)]);
    let n = 20_000;
    add("lennard_jones", "irregular", n, Floats, vec![unit(4 * n), ints(12 * n, n), zeros(4 * n), int(12)]);
    add("tridiagonal", "dense loop", n, Floats, vec![unit(20 * n), unit(20 * n), int(20)]);
    add("edit_distance", "local array", n, Exact, vec![ints(16 * n, 4), ints(12, 4), zeros(n)]);
    add("chacha", "integer", n, Exact, vec![zeros(n), int(12345)]);
    add("hamming", "integer", n, Exact, vec![bits(100), bits(2 * n), zeros(n), int(50)]);
    add("mod_power", "integer", n, Exact, vec![bits(n), zeros(n), int(0x5bd1_e995)]);
    add("residual", "dense loop", n, Floats, vec![unit(25 * n), unit(25), unit(n), zeros(n), int(25)]);
    let (starts, edges) = row_starts(n, 1..30);
    add("page_rank", "irregular", n, Floats, vec![starts, ints(edges, n), unit(n), zeros(n)]);
}

fn images(suite: &mut Suite) {
    let (side, block) = (512, [16, 16]);
    let (n, grid) = (side * side, [side / 16; 2]);
    suite.add("erode", "stencil", grid, block, Exact, vec![ints(n, 1000), zeros(n), int(side), int(side)]);
    suite.add("bilateral", "stencil", grid, block, Floats, vec![unit(n), zeros(n), int(side), int(side)]);
    let padded = (side + 2) * (side + 2);
    suite.add("hotspot", "tiled", grid, block, Floats, vec![unit(padded), unit(padded), zeros(padded), int(side + 2)]);
    suite.add("dct", "tiled", [side / 8; 2], [8, 8], Floats, vec![unit(n), unit(64), zeros(n), int(side)]);
    let image = Argument::Image((0..n).map(|_| fastrand::f32().to_bits()).collect());
    suite.add("rotate_image", "texture", grid, block, Floats, vec![image, zeros(n), int(side)]);

    let side = 192;
    let (n, grid) = (side * side, [side / 16; 2]);
    suite.add("coulomb", "dense loop", grid, block, Floats, vec![unit(200), zeros(n), int(50), int(side)]);
    suite.add("ray_spheres", "irregular", grid, block, Floats, vec![unit(200), zeros(n), int(50), int(side)]);
}

fn cooperating(suite: &mut Suite) {
    let (rows, columns) = (500, 768);
    let n = rows * columns;
    suite.add(
        "rms_norm",
        "reduction",
        [rows, 1],
        [128, 1],
        Floats,
        vec![unit(n), unit(columns), zeros(n), int(columns)],
    );
    suite.add(
        "batch_norm",
        "grid-stride",
        [60, 1],
        [256, 1],
        Floats,
        vec![unit(n), unit(16), unit(16), zeros(n), int(784), int(n)],
    );
    suite.add("count_votes", "warp rows", [n / 256, 1], [256, 1], Exact, vec![ints(n, 100), zeros(n / 32), int(50)]);
    suite.add("walsh", "barrier-heavy", [200, 1], [256, 1], Exact, vec![ints(200 * 512, 1000)]);
    suite.add("binomial", "barrier-heavy", [100, 1], [128, 1], Floats, vec![floats(100, 0.5..1.5), zeros(100)]);
}

/// A thread for each element, with little or no looping.
fn lines(suite: &mut Suite) {
    let mut add =
        |name, kind, n: u32, check, arguments| suite.add(name, kind, [n / 256, 1], [256, 1], check, arguments);
    let n = 262_144;
    add("dropout", "streaming", n, Floats, vec![unit(n), zeros(n), zeros(n / 4), int(n)]);
    add("sepia", "streaming", n, Exact, vec![bits(n), int(n)]);
    add("merge_step", "streaming", n, Exact, vec![bits(n), int(4), int(64)]);
    add("permute", "streaming", n, Exact, vec![bits(n), zeros(n), int(16), int(32), int(64)]);
    add("reverse", "streaming", n, Exact, vec![bits(n), zeros(n), int(n)]);
    let text = Argument::Buffer((0..n / 4 + 4).map(|_| fastrand::u32(..) & 0x0303_0303).collect());
    add("find_text", "irregular", n, Exact, vec![text, zeros(2), zeros(1), int(6)]);
    let n = 65_536;
    add("rigid", "streaming", n, Floats, vec![unit(3 * n), unit(12), zeros(3 * n), int(n)]);
    add("morton", "integer", n, Exact, vec![unit(3 * n), zeros(n), int(n)]);
    add("gamma_curve", "transcendental", n, Floats, vec![unit(n), zeros(n), float(2.2), int(n)]);
    add("polar", "transcendental", n, Floats, vec![floats(2 * n, -1.0..1.0), zeros(2 * n), int(n)]);
    add("lstm_cell", "transcendental", n, Floats, vec![floats(4 * n, -2.0..2.0), unit(n), zeros(n), int(512)]);
    add("softplus", "transcendental", n, Floats, vec![floats(n, -4.0..24.0), zeros(n), int(n)]);
}

/// A thread for each loop.
fn loops(suite: &mut Suite) {
    let mut add =
        |name, kind, n: u32, check, arguments| suite.add(name, kind, [n / 256, 1], [256, 1], check, arguments);
    let n = 1024;
    add("transposed_product", "dense loop", n, Floats, vec![unit(n * 512), unit(512), zeros(n), int(n), int(512)]);
    add("row_product", "dense loop", n, Floats, vec![unit(n * 500), unit(500), zeros(n), int(500), int(n)]);
    let n = 16_384;
    add("lorenz", "double", n, Floats, vec![unit(n), int(60)]);
    add("forest", "irregular", n, Exact, vec![ints(8 * n, 1000), ints(2048, 8), ints(2048, 1000), zeros(n)]);
    add("byte_histogram", "atomics", n, Exact, vec![bits(4 * n), zeros(256), int(16 * n)]);
    add("jaccard", "integer", n, Floats, vec![bits(30 * n), bits(30), zeros(n), int(30), int(n)]);
    add("running_mean", "dense loop", n, Floats, vec![unit(30 * n), zeros(30 * n), int(30), int(n)]);
    add("top_four", "local array", n, Exact, vec![unit(30 * n), zeros(4 * n), int(30), int(n)]);
    let n = 32_768;
    add("frontier", "irregular", n, Exact, vec![ints(8 * n, n), ints(n, 4), zeros(n), int(n)]);
    add("splitmix", "integer", n, Exact, vec![zeros(n), int(20)]);
    add("gcd", "irregular", n, Exact, vec![ints(n, 100_000), ints(n, 100_000), zeros(n)]);
    add("newton_roots", "dense loop", n, Floats, vec![floats(n, 1.0..9.0), zeros(n), int(12), int(n)]);
}

/// Two-dimensional blocks.
fn squares(suite: &mut Suite) {
    let mut add =
        |name, kind, side: u32, check, arguments| suite.add(name, kind, [side / 16; 2], [16, 16], check, arguments);
    let (side, n) = (512, 512 * 512);
    add("red_black", "stencil", side, Floats, vec![unit(n), unit(n), int(side), int(1)]);
    add("demosaic", "stencil", side, Exact, vec![ints(n / 2, 1 << 28), zeros(n), int(side)]);
    add("upwind", "stencil", side, Floats, vec![unit(n), floats(2 * n, -1.0..1.0), zeros(n), int(side)]);
    add("blend", "streaming", side, Exact, vec![bits(n / 4), bits(n / 4), bits(n / 4), int(side)]);
    add("lattice", "stencil", 256, Floats, vec![floats(9 * n / 4, 0.5..1.0), zeros(9 * n / 4), int(256)]);
    add("block_match", "stencil", 128, Exact, vec![bits(160 * 40), bits(160 * 40), zeros(128 * 128), int(160)]);
    let arguments = vec![unit(128 * 100), zeros(128 * 128), int(128), int(100)];
    suite.add("gram", "dense loop", [4, 16], [32, 8], Floats, arguments);
    let arguments = vec![unit(n), floats(9 * 64, -1.0..1.0), zeros(n), int(64)];
    suite.add("depthwise", "stencil", [2, 512], [32, 8], Floats, arguments);
}

/// Threads that share memory or exchange values.
fn blocks(suite: &mut Suite) {
    let mut add =
        |name, kind, grid, threads, check, arguments| suite.add(name, kind, grid, [threads, 1], check, arguments);
    let n = 262_144;
    add("interleaved_sum", "reduction", [n / 256, 1], 256, Exact, vec![ints(n, 1000), zeros(n / 256)]);
    add("tree_scan", "barrier-heavy", [256, 1], 256, Exact, vec![ints(n / 2, 1000), zeros(n / 2)]);
    add("gaussian_rows", "tiled", [4, 256], 128, Floats, vec![unit(n / 2), unit(17), zeros(n / 2), int(512)]);
    add("sweep", "barrier-heavy", [256, 1], 16, Exact, vec![ints(n / 4, 9), zeros(n / 4)]);
    add("rank_sort", "tiled", [128, 1], 128, Exact, vec![bits(n / 16), zeros(n / 16)]);
    add("viterbi", "barrier-heavy", [32, 1], 64, Floats, vec![unit(4096), unit(32 * 20 * 64), zeros(2048), int(20)]);
    let arguments = vec![floats(256 * 1000, -3.0..3.0), ints(256, 1000), zeros(256), int(1000)];
    add("cross_entropy", "reduction", [256, 1], 256, Floats, arguments);
    let arguments = vec![bits(512 * 128), unit(512 * 32), unit(1024), zeros(512), int(1024)];
    add("dequantise_dot", "warp rows", [128, 1], 128, Floats, arguments);
    let arguments = vec![unit(n / 4), unit(8192), unit(8192), zeros(n / 8), int(64)];
    add("attention", "tiled", [8, 8], 32, Floats, arguments);
}
