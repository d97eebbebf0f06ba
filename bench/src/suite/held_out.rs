//! The kernels that were written after the compiler was tuned, to show how far that tuning carries.

use super::*;

pub fn add(suite: &mut Suite) {
    one_thread_for_each(suite);
    images(suite);
    cooperating(suite);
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
