"""Triton kernels against NumPy. CuPy holds the arrays, because Triton's usual partner, PyTorch, needs cuBLAS."""

import cupy as cp
import numpy as np
import triton
import triton.language as tl
from numpy.testing import assert_allclose, assert_array_equal

from cases import case, case_for_each, run_cases

random = np.random.default_rng(1)


class Tensor:
    """What Triton asks of an argument."""

    def __init__(self, host: np.ndarray) -> None:
        self.array, self.dtype = cp.asarray(host), host.dtype

    def data_ptr(self) -> int:
        return int(self.array.data.ptr)


@triton.jit
def gelu_kernel(x, y, out, count, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    a = tl.load(x + i, i < count)
    tl.store(out + i, a * tl.sigmoid(1.702 * a) + tl.load(y + i, i < count), i < count)


@triton.jit
def softmax_kernel(x, out, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    i = tl.program_id(0) * width + column
    row = tl.load(x + i, column < width, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + i, powers / tl.sum(powers, 0), column < width)


@triton.jit
def scan_kernel(x, out, total, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    row = tl.load(x + i)
    tl.store(out + i, tl.cumsum(row, 0))
    tl.atomic_add(total, tl.sum(row, 0))


@triton.jit
def matmul_kernel(a, b, out, n, k, TILE: tl.constexpr, STEP: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), out.dtype.element_ty)
    for start in range(0, k, STEP):
        inner = start + tl.arange(0, STEP)
        left, right = tl.load(a + rows * k + inner[None, :]), tl.load(b + inner[:, None] * n + columns)
        total = tl.dot(left, right, total, out_dtype=out.dtype.element_ty)
    tl.store(out + rows * n + columns, total)


@case
def elementwise() -> None:
    x, y = random.standard_normal((2, 100_003), "float32")
    out = Tensor(np.zeros_like(x))
    gelu_kernel[(triton.cdiv(x.size, 1024),)](Tensor(x), Tensor(y), out, x.size, 1024)
    assert_allclose(out.array.get(), x / (1 + np.exp(-1.702 * x)) + y, 1e-5, 1e-6)


@case_for_each(31, 781, 4096)
def softmax(width: int) -> None:
    x = random.standard_normal((50, width), "float32")
    out = Tensor(np.zeros_like(x))
    softmax_kernel[(50,)](Tensor(x), out, width, triton.next_power_of_2(width))
    assert_allclose(out.array.get(), np.exp(x) / np.exp(x).sum(1, keepdims=True), 1e-5)


@case
def scan_and_atomics() -> None:
    x = random.integers(-99, 99, (20, 512), "int32")
    out, total = Tensor(np.zeros_like(x)), Tensor(np.zeros(1, "int32"))
    scan_kernel[(20,)](Tensor(x), out, total, 512)
    assert_array_equal(out.array.get(), x.cumsum(1))
    assert_array_equal(total.array.get(), x.sum())


@case_for_each("float16", "float32", "int8")
def dot(dtype: str) -> None:
    # Small whole numbers are exact in every format, TF32 included.
    a, b = random.integers(-8, 8, (128, 160)).astype(dtype), random.integers(-8, 8, (160, 192)).astype(dtype)
    out = Tensor(np.zeros((128, 192), "int32" if dtype == "int8" else "float32"))
    matmul_kernel[(2, 3)](Tensor(a), Tensor(b), out, 192, 160, 64, 32)
    assert_array_equal(out.array.get(), a.astype("float64") @ b)


run_cases()
