"""tinygrad's CUDA back end against NumPy."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from tinygrad import Tensor

from cases import case, case_for_each, run_cases

random = np.random.default_rng(1)


def pair(*shape: int, dtype: str = "float32") -> tuple[np.ndarray, Tensor]:
    host = random.standard_normal(shape).astype(dtype)
    return host, Tensor(host, device="CUDA")


@case
def elementwise() -> None:
    (a, x), (b, y) = pair(1000, 37), pair(37)
    expected = np.maximum(np.sin(a) * b + np.exp(a), 0) / np.sqrt(np.abs(b) + 1)
    assert_allclose(((x.sin() * y + x.exp()).relu() / (y.abs() + 1).sqrt()).numpy(), expected, 1e-4, 1e-5)


@case
def reductions() -> None:
    a, x = pair(300, 1024)
    assert_allclose(x.sum().numpy(), a.sum(dtype="float64"), 1e-4)
    assert_array_equal(x.argmax(1).numpy(), a.argmax(1))
    assert_allclose(x.softmax(1).numpy(), np.exp(a) / np.exp(a).sum(1, keepdims=True), 1e-4)


@case_for_each("float32", "float16")
def matmul(dtype: str) -> None:
    (a, x), (b, y) = pair(128, 96, dtype=dtype), pair(96, 64, dtype=dtype)
    tolerance = 1e-4 if dtype == "float32" else 2e-2
    assert_allclose((x @ y).numpy(), a.astype("float64") @ b, tolerance, tolerance)


@case
def convolution() -> None:
    (a, x), (k, w) = pair(2, 3, 20, 20), pair(8, 3, 3, 3)
    windows = np.lib.stride_tricks.sliding_window_view(a, (3, 3), (2, 3))
    assert_allclose(x.conv2d(w).numpy(), np.einsum("nchwij,ocij->nohw", windows, k), 1e-4, 1e-4)


@case
def gradient() -> None:
    (a, x), (b, y) = pair(32, 20), pair(20, 10)
    (found,) = (x @ y).tanh().sum().gradient(y)
    assert_allclose(found.numpy(), a.T @ (1 - np.tanh(a @ b) ** 2), 1e-3, 1e-4)


run_cases()
