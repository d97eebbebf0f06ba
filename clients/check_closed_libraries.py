"""cuBLAS, cuFFT and cuDNN cannot work. Their first call must fail and say why, and the program must go on."""

import subprocess
import sys

from cases import case_for_each, run_cases

FIRST_CALLS = {
    "cuBLAS": "load('cublas').cublasCreate_v2(handle)",
    "cuFFT": "load('cufft').cufftPlan1d(handle, 32, 0x29, 1)",
    "cuDNN": "load('cudnn').cudnnCreate(handle)",
}
PROGRAM = """
import ctypes, cuda.pathfinder
load = lambda name: ctypes.CDLL(cuda.pathfinder.load_nvidia_dynamic_lib(name).abs_path)
handle = ctypes.byref(ctypes.c_void_p())
assert {0} != 0 and {0} != 0
assert load('cudart').cudaMalloc(handle, 64) == 0
"""


@case_for_each(*FIRST_CALLS)
def fails_clearly(library: str) -> None:
    command = [sys.executable, "-c", PROGRAM.format(FIRST_CALLS[library])]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert process.returncode == 0 and process.stderr.count(f"{library} is not supported") == 1, process


run_cases()
