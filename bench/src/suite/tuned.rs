//! The kernels whose figures guided the compiler's tuning.

use super::*;

pub fn add(suite: &mut Suite) {
    classic(suite);
    applied(suite);
    assorted(suite);
    special(suite);
}

fn classic(suite: &mut Suite) {
    let n = 1_000_000_u32;
    let arguments = vec![int(n), float(0.5), floats(n, 0.0..1.0), floats(n, 0.0..1.0)];
    suite.add("saxpy", "streaming", [n.div_ceil(256), 1], [256, 1], Floats, arguments);

    let (w, h) = (1000_u32, 1000_u32);
    let arguments = vec![bits(w * h), zeros(w * h / 4), int(w), int(h)];
    suite.add("grayscale", "streaming", [w.div_ceil(32), h.div_ceil(8)], [32, 8], Exact, arguments);

    let arguments = vec![zeros(n), floats(n, 0.0..1.0), floats(n, 0.0..1.0), float(3.0), int(n)];
    suite.add("triad", "grid-stride", [200, 1], [256, 1], Floats, arguments);

    let arguments = vec![floats(w * h, 0.0..1.0), zeros(w * h), int(w), int(h)];
    suite.add("jacobi", "stencil", [w.div_ceil(16), h.div_ceil(16)], [16, 16], Floats, arguments);

    let (w, h) = (320, 240);
    let arguments = vec![floats(w * h, 0.0..1.0), zeros(w * h), int(w), int(h)];
    suite.add("blur", "stencil", [w / 32, h / 8], [32, 8], Floats, arguments);

    suite.add("matmul_naive", "dense loop", [13, 13], [16, 16], Floats, product(200));
    suite.add("matmul_tiled", "tiled", [13, 13], [16, 16], Floats, product(208));

    let n = 800;
    suite.add("transpose", "tiled", [n / 32, n / 32], [32, 8], Exact, vec![bits(n * n), zeros(n * n), int(n)]);

    let n = 250_000_u32;
    let arguments = vec![ints(n, 1000), zeros(n.div_ceil(256)), int(n)];
    suite.add("reduce_tree", "reduction", [n.div_ceil(256), 1], [256, 1], Exact, arguments);

    let n = 1_000_000_u32;
    let arguments = vec![floats(n, 0.0..1.0), floats(n, 0.0..1.0), zeros(500), int(n)];
    suite.add("dot_shuffle", "reduction", [500, 1], [256, 1], Floats, arguments);

    let (rows, columns) = (1000, 300);
    let arguments = vec![floats(rows * columns, -4.0..4.0), zeros(rows * columns), int(rows), int(columns)];
    suite.add("softmax", "warp rows", [rows / 4, 1], [32, 4], Floats, arguments);

    let n = 300_000;
    suite.add("histogram", "atomics", [60, 1], [256, 1], Exact, vec![bits(n / 4), zeros(256), int(n)]);

    let rows = 30_000_u32;
    let (starts, entries) = row_starts(rows, 4..20);
    let (columns, values) = (ints(entries, rows), floats(entries, 0.0..1.0));
    let arguments = vec![int(rows), starts, columns, values, floats(rows, 0.0..1.0), zeros(rows)];
    suite.add("spmv", "irregular", [rows.div_ceil(128), 1], [128, 1], Floats, arguments);

    let (w, h) = (384, 256);
    suite.add(
        "mandelbrot",
        "irregular",
        [w / 16, h / 16],
        [16, 16],
        Exact,
        vec![zeros(w * h), int(w), int(h), int(64)],
    );

    let n = 200_000_u32;
    let (prices, strikes, years) = (floats(n, 5.0..30.0), floats(n, 1.0..100.0), floats(n, 0.25..10.0));
    let arguments = vec![prices, strikes, years, zeros(n), float(0.02), float(0.3), int(n)];
    suite.add("black_scholes", "transcendental", [n.div_ceil(128), 1], [128, 1], Floats, arguments);

    let n = 1024;
    suite.add(
        "nbody",
        "transcendental",
        [n / 128, 1],
        [128, 1],
        Floats,
        vec![floats(4 * n, 0.0..1.0), zeros(4 * n), int(n)],
    );

    let n = 64 * 256;
    suite.add("hash_chain", "integer", [64, 1], [256, 1], Exact, vec![bits(n), zeros(n), int(64)]);
    suite.add("bitonic", "barrier-heavy", [64, 1], [256, 1], Exact, vec![bits(n), zeros(n)]);

    let n = 512 * 256;
    suite.add("block_scan", "barrier-heavy", [512, 1], [256, 1], Exact, vec![ints(n, 1000), zeros(n)]);
}

fn applied(suite: &mut Suite) {
    let n = 200_000_u32;
    let arguments = vec![floats(n, -3.0..3.0), floats(250, -1.0..1.0), int(n), int(250)];
    suite.add("bias_gelu", "transcendental", [n.div_ceil(256), 1], [256, 1], Floats, arguments);

    let n = 300_000;
    let [weights, gradients, mean, variance] = [(); 4].map(|()| floats(n, 0.1..1.0));
    let arguments = vec![weights, gradients, mean, variance, float(0.01), int(n)];
    suite.add("adam", "grid-stride", [120, 1], [512, 1], Floats, arguments);

    let n = 150_000_u32;
    let arguments = vec![floats(6 * n, -1.0..1.0), float(0.01), int(n)];
    suite.add("particles", "streaming", [n.div_ceil(128), 1], [128, 1], Floats, arguments);

    let [x, y, z] = [96, 96, 48];
    let arguments = vec![floats(x * y * z, 0.0..1.0), zeros(x * y * z), int(x), int(y), int(z)];
    suite.add("heat_3d", "stencil", [x / 32, y / 4], [32, 4], Floats, arguments);

    let (w, h) = (640, 480);
    let arguments = vec![bits(w * h / 4), zeros(w * h / 4), int(w), int(h)];
    suite.add("life", "stencil", [w / 16, h / 16], [16, 16], Exact, arguments);

    let n = 3000 * 128;
    let arguments = vec![floats(n, 0.0..1.0), floats(17, 0.0..1.0), zeros(n), int(n)];
    suite.add("fir", "tiled", [3000, 1], [128, 1], Floats, arguments);

    let (side, count) = (112, 56 * 56 * 32);
    let arguments = vec![floats(4 * count, 0.0..1.0), zeros(count), int(side), int(side), int(count)];
    suite.add("max_pool", "streaming", [count / 256, 1], [256, 1], Exact, arguments);

    let arguments = vec![floats(400 * 300, 0.0..1.0), zeros(w * h), int(400), int(w), int(h), float(0.6)];
    suite.add("resize", "irregular", [w / 32, h / 8], [32, 8], Floats, arguments);

    suite.add("matmul_registers", "tiled", [4, 4], [16, 16], Floats, product(256));

    let (rows, columns) = (1000, 1000);
    let arguments =
        vec![floats(rows * columns, 0.0..1.0), floats(columns, 0.0..1.0), zeros(rows), int(rows), int(columns)];
    suite.add("gemv", "warp rows", [rows / 4, 1], [128, 1], Floats, arguments);

    let (rows, columns) = (600, 768);
    let arguments =
        vec![floats(rows * columns, -1.0..2.0), floats(columns, 0.5..1.5), zeros(rows * columns), int(columns)];
    suite.add("layer_norm", "reduction", [rows, 1], [128, 1], Floats, arguments);

    let (n, k, dimensions) = (20_000_u32, 16, 12);
    let arguments =
        vec![ints(n * dimensions, 1000), ints(k * dimensions, 1000), zeros(n), int(n), int(k), int(dimensions)];
    suite.add("kmeans", "dense loop", [n.div_ceil(256), 1], [256, 1], Exact, arguments);

    let (sorted, largest) = row_starts(50_000, 0..20);
    let arguments = vec![sorted, int(50_000), ints(n, largest), zeros(n), int(n)];
    suite.add("binary_search", "irregular", [n.div_ceil(256), 1], [256, 1], Exact, arguments);

    let (starts, edges) = row_starts(n, 1..16);
    let arguments = vec![starts, ints(edges, n), ints(n, 1000), ints(n, 1000), int(n)];
    suite.add("relax_edges", "atomics", [n.div_ceil(256), 1], [256, 1], Exact, arguments);

    suite.add("median", "local array", [n.div_ceil(64), 1], [64, 1], Exact, vec![bits(n), zeros(n), int(n)]);
    suite.add("monte_carlo", "integer", [40, 1], [256, 1], Exact, vec![zeros(1), int(100)]);

    let (messages, length) = (16 * 256, 48);
    let arguments = vec![bits(messages * length), zeros(messages), int(messages), int(length)];
    suite.add("crc32", "integer", [16, 1], [256, 1], Exact, arguments);

    suite.add("fft", "barrier-heavy", [128, 1], [128, 1], Floats, vec![floats(128 * 512, -1.0..1.0), zeros(128 * 512)]);

    let (width, rows) = (16 * 256, 100);
    let arguments = vec![ints(width * rows, 10), zeros(width), int(width), int(rows)];
    suite.add("pathfinder", "barrier-heavy", [16, 1], [256, 1], Exact, arguments);
}

fn assorted(suite: &mut Suite) {
    let (n, unit) = (600_000_u32, |count| floats(count, -1.0..1.0));
    let (grid, block) = ([n.div_ceil(256), 1], [256, 1]);
    suite.add("leaky_relu_backward", "streaming", grid, block, Floats, vec![unit(n), unit(n), zeros(n), int(n)]);
    suite.add("quantise", "streaming", grid, block, Exact, vec![unit(n), zeros(n / 4), float(150.0), int(n)]);

    let n = 200_000_u32;
    let grid = [n.div_ceil(256), 1];
    suite.add(
        "complex_product",
        "streaming",
        grid,
        block,
        Floats,
        vec![unit(2 * n), unit(2 * n), zeros(2 * n), int(n)],
    );
    suite.add("haversine", "transcendental", grid, block, Floats, vec![unit(n), unit(n), zeros(n), int(n)]);
    suite.add("scatter_add", "atomics", grid, block, Exact, vec![ints(n, 5000), ints(n, 100), zeros(5000), int(n)]);

    let (w, h) = (640, 480);
    let arguments = vec![bits(w * h / 4), zeros(w * h / 4), int(w), int(h)];
    suite.add("sobel", "stencil", [w / 16, h / 16], [16, 16], Exact, arguments);
    let arguments = vec![unit(w * h), unit(w * h), floats(w * h, 0.0..0.1), int(w), int(h)];
    suite.add("wave", "stencil", [w / 64, h / 4], [64, 4], Floats, arguments);

    let (side, channels) = (128, 24);
    let arguments =
        vec![unit(side * side * channels), unit(9 * channels), zeros(side * side), int(side), int(channels)];
    suite.add("convolution", "dense loop", [side / 16, side / 16], [16, 16], Floats, arguments);

    let (rows, columns) = (500, 2000_u32);
    let arguments = vec![unit(rows * columns), zeros(columns), int(rows), int(columns)];
    suite.add("column_sums", "reduction", [columns.div_ceil(128), 1], [128, 1], Floats, arguments);
    suite.add("arg_max", "reduction", [rows, 1], [64, 1], Exact, vec![bits(rows * columns), zeros(rows), int(columns)]);

    let n = 768;
    let arguments = vec![ints(n * n, 1000), zeros(n * n), int(n), int(100)];
    suite.add("floyd_warshall", "streaming", [n / 32, n / 32], [32, 32], Exact, arguments);
    let arguments = vec![floats(512 * 512, 1.0..2.0), int(512), int(37)];
    suite.add("eliminate", "streaming", [32, 32], [16, 16], Floats, arguments);
    let arguments = vec![ints(1000, 2000), bits(2000 * n), zeros(1000 * n), int(n)];
    suite.add("embedding", "irregular", [1000, 1], [128, 1], Exact, arguments);

    let (n, depth) = (20_000_u32, 16);
    let grid = [n.div_ceil(256), 1];
    let arguments = vec![ints(n * depth, n), unit(n * depth), unit(n), zeros(n), int(n), int(depth)];
    suite.add("spmv_ell", "irregular", grid, block, Floats, arguments);
    suite.add("collatz", "irregular", grid, block, Exact, vec![zeros(n), int(n)]);
    suite.add("xtea", "integer", grid, block, Exact, vec![bits(2 * n), bits(4), int(n)]);

    suite.add("haar", "barrier-heavy", [200, 1], block, Floats, vec![unit(200 * 512), zeros(200 * 512)]);
}

/// Narrow types, and features that OpenCL C spells in another way.
fn special(suite: &mut Suite) {
    let (n, block) = (300_000_u32, [256, 1]);
    let grid = [n.div_ceil(256), 1];
    suite.add("swiglu", "transcendental", grid, block, Floats, vec![floats(n, -4.0..4.0), unit(n), zeros(n), int(n)]);
    suite.add("rgb_to_yuv", "streaming", grid, block, Exact, vec![bits(3 * n / 4), zeros(n / 4), zeros(n / 2), int(n)]);
    suite.add("half_axpy", "f16", grid, block, Exact, vec![halves(n), halves(n), float(0.125), int(n)]);
    suite.add("early_exit", "barrier-heavy", grid, block, Exact, vec![ints(n, 1000), zeros(n), int(n)]);

    let n = 62_500_u32;
    let slots = Argument::Buffer((0..1 << 16).map(|_| fastrand::u32(..) * u32::from(fastrand::bool())).collect());
    suite.add(
        "hash_probe",
        "irregular",
        [n.div_ceil(256), 1],
        block,
        Exact,
        vec![slots, bits(n), zeros(n), int(0xffff), int(n)],
    );

    let n = 192;
    suite.add(
        "tensor_product",
        "mma",
        [n / 16; 2],
        [32, 1],
        Floats,
        vec![halves(n * n / 2), halves(n * n / 2), zeros(n * n), int(n)],
    );
}
