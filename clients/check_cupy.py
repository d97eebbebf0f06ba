"""CuPy against NumPy. Most cases are one expression, evaluated with each library as `xp`."""

from collections.abc import Callable
from typing import Any

import cupy as cp
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from cases import case, case_for_each, run_cases

random = np.random.default_rng(1)
FLOATS = random.standard_normal((300, 401), "float32")
INTEGERS = random.integers(-1000, 1000, (300, 401), "int32")

EXPRESSIONS: dict[str, Callable[[Any, Any, Any], Any]] = {
    "elementwise arithmetic": lambda xp, f, i: f * f[0] + i / 7 - abs(f.T[:300, :1]),
    "elementwise integers": lambda xp, f, i: (i // 7 + i % 5) ^ (i.astype("int64") << 35),
    "elementwise functions": lambda xp, f, i: xp.sin(f * 100) + xp.log1p(xp.exp(f)) + xp.arctan2(f, f[::-1]),
    "elementwise double": lambda xp, f, i: xp.cos(i * 1e9) + abs(i) ** f.astype("float64") + xp.tanh(i / 500),
    "elementwise half": lambda xp, f, i: xp.maximum(f.astype("float16") * 3, 0.5),
    "elementwise complex": lambda xp, f, i: xp.exp(f + 1j * f[::-1]) / (2 + 1j * f),
    "reduction sum": lambda xp, f, i: [i.sum(), abs(f).sum(), i.sum(0), abs(f).sum(1)],
    "reduction extremes": lambda xp, f, i: [f.max(), f.argmin(), i.min(0), f.argmax(1)],
    "reduction statistics": lambda xp, f, i: [i.mean(1), f.std(), (i > 990).any(0), xp.count_nonzero(i)],
    "indexing gather": lambda xp, f, i: [f[i[0] % 300], f[::-2, 5:90:3], xp.take_along_axis(f, i % 401, 1)],
    "indexing mask": lambda xp, f, i: [f[i > 500], xp.where(i < 0, f, 0), *xp.nonzero(i == 3)],
    "indexing joins": lambda xp, f, i: [xp.concatenate([f, f[:7]]), xp.roll(i, 5, 1), xp.tril(i)],
    "sort small": lambda xp, f, i: [xp.sort(f[0]), xp.sort(i[0])],
    "sort large": lambda xp, f, i: [xp.sort(f, None), xp.sort(i, None), xp.sort(i.astype("float64"), None)],
    "sort rows": lambda xp, f, i: xp.sort(f, 1),
    "sort indices": lambda xp, f, i: [xp.argsort(i.ravel(), kind="stable"), xp.lexsort(i[:3] % 5)],
    "sort users": lambda xp, f, i: [xp.unique(i), xp.median(f), xp.searchsorted(xp.sort(i[0]), i[1])],
    "scan": lambda xp, f, i: [i.cumsum(), i.cumsum(0), i.cumsum(1), abs(f[:9]).cumsum(), (1 + f[0] / 99).cumprod()],
    "histogram": lambda xp, f, i: [xp.bincount(abs(i).ravel()), xp.histogram(i, xp.arange(-999, 999, 50))[0]],
}


@case_for_each(*EXPRESSIONS)
def equals_numpy(name: str) -> None:
    found = EXPRESSIONS[name](cp, cp.asarray(FLOATS), cp.asarray(INTEGERS))
    expected = EXPRESSIONS[name](np, FLOATS, INTEGERS)
    for ours, theirs in zip(found, expected, strict=True) if isinstance(found, list) else [(found, expected)]:
        if theirs.dtype.kind in "fc":
            tolerance = 1e-12 if theirs.dtype == "float64" else 1e-5
            assert_allclose(ours.get(), theirs, tolerance, tolerance)
        else:
            assert_array_equal(ours.get(), theirs)


@case
def scatter_add() -> None:
    found, expected = cp.zeros(50, "int32"), np.zeros(50, "int32")
    cp.add.at(found, cp.asarray(INTEGERS % 50), cp.asarray(INTEGERS))
    np.add.at(expected, INTEGERS % 50, INTEGERS)
    assert_array_equal(found.get(), expected)


@case
def raw_kernel() -> None:
    source = """extern "C" __global__ void transpose(const float *in, float *out, int rows, int columns) {
        __shared__ float tile[16][17];
        int x = blockIdx.x * 16, y = blockIdx.y * 16, i = threadIdx.x, j = threadIdx.y;
        if (x + i < columns && y + j < rows) tile[j][i] = in[(y + j) * columns + x + i];
        __syncthreads();
        if (y + i < rows && x + j < columns) out[(x + j) * rows + y + i] = tile[i][j];
    }"""
    out = cp.empty((401, 300), "float32")
    cp.RawKernel(source, "transpose")((26, 19), (16, 16), (cp.asarray(FLOATS), out, np.int32(300), np.int32(401)))
    assert_array_equal(out.get(), FLOATS.T)


@case
def user_kernels() -> None:
    squares = cp.ElementwiseKernel("T x", "T y", "y = x * x")(cp.asarray(INTEGERS))
    largest = cp.ReductionKernel("T x", "T y", "x", "max(a, b)", "y = a", "0")(squares, axis=1)
    assert_array_equal(largest.get(), (INTEGERS**2).max(1))


DISTRIBUTIONS: dict[str, Callable[[Any, int], Any]] = {
    "uniform": lambda xp, n: xp.random.RandomState(1).rand(n),
    "normal": lambda xp, n: xp.random.RandomState(1).normal(3, 2, n),
    "integers": lambda xp, n: xp.random.RandomState(1).randint(0, 100, n),
    "gamma": lambda xp, n: xp.random.RandomState(1).gamma(2.5, 1, n),
    "generator uniform": lambda xp, n: xp.random.default_rng(1).random(n),
    "generator normal": lambda xp, n: xp.random.default_rng(1).standard_normal(n),
    "generator poisson": lambda xp, n: xp.random.default_rng(1).poisson(12, n),
}


@case_for_each(*DISTRIBUTIONS)
def random_numbers(name: str) -> None:
    """The generators differ from NumPy's, so this is a Kolmogorov-Smirnov test, at a level of one in a million."""
    count = 50_000
    ours, theirs = np.sort(DISTRIBUTIONS[name](cp, count).get()), np.sort(DISTRIBUTIONS[name](np, count))
    distance = np.abs(ours.searchsorted(theirs, "right") - theirs.searchsorted(theirs, "right")).max() / count
    assert distance < 2.7 * np.sqrt(2 / count), distance


run_cases()
