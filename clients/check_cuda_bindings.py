"""NVIDIA's Python bindings for the driver, NVRTC, nvJitLink and NVML, against NumPy."""

from typing import Any

import numpy as np
from cuda.bindings import driver as cu
from cuda.bindings import nvjitlink, nvml, nvrtc
from numpy.testing import assert_array_equal

from cases import case, case_for_each, run_cases

SOURCE = b"""extern "C" __global__ void warp_sums(const int *in, int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, sum = in[i];
    for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (i % 32 == 0) out[i / 32] += sum;
}"""


def ok(returned: tuple[Any, ...]) -> Any:
    assert returned[0] == 0, returned[0]
    return returned[-1]


def compiled(kind: str, *options: bytes) -> bytes:
    program = ok(nvrtc.nvrtcCreateProgram(SOURCE, b"sums.cu", 0, [], []))
    ok(nvrtc.nvrtcCompileProgram(program, len(options), list(options)))
    image = bytes(ok(getattr(nvrtc, f"nvrtcGet{kind}Size")(program)))
    ok(getattr(nvrtc, f"nvrtcGet{kind}")(program, image))
    return image


def linked(kind: Any, image: bytes, *options: str) -> bytes:
    linker = nvjitlink.create(len(options), list(options))
    nvjitlink.add_data(linker, kind, image, len(image), "sums")
    nvjitlink.complete(linker)
    cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
    nvjitlink.get_linked_cubin(linker, cubin)
    return bytes(cubin)


IMAGES = {
    "ptx": lambda: compiled("PTX", b"-arch=compute_80"),
    "cubin": lambda: compiled("CUBIN", b"-arch=sm_80"),
    "debug cubin": lambda: compiled("CUBIN", b"--gpu-architecture=sm_80", b"-G"),
    "linked cubin": lambda: linked(nvjitlink.InputType.PTX, compiled("PTX"), "-arch=sm_80"),
    "lto cubin": lambda: linked(nvjitlink.InputType.LTOIR, compiled("LTOIR", b"-dlto"), "-arch=sm_80", "-lto"),
}


def check_sums(image: bytes, replays: int = 0) -> None:
    kernel = ok(cu.cuModuleGetFunction(ok(cu.cuModuleLoadData(image)), b"warp_sums"))
    values, sums = np.random.default_rng(1).integers(-999, 999, 4096, "int32"), np.zeros(128, "int32")
    buffers = [ok(cu.cuMemAlloc(host.nbytes)) for host in (values, sums)]
    for buffer, host in zip(buffers, (values, sums), strict=True):
        ok(cu.cuMemcpyHtoD(buffer, host, host.nbytes))
    stream = ok(cu.cuStreamCreate(0))
    if replays:
        ok(cu.cuStreamBeginCapture(stream, cu.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_GLOBAL))
    ok(cu.cuLaunchKernel(kernel, 32, 1, 1, 128, 1, 1, 0, stream, (tuple(buffers), (None, None)), 0))
    if replays:
        graph = ok(cu.cuGraphInstantiate(ok(cu.cuStreamEndCapture(stream)), 0))
        for _ in range(replays):
            ok(cu.cuGraphLaunch(graph, stream))
    ok(cu.cuMemcpyDtoH(sums, buffers[1], sums.nbytes))
    assert_array_equal(sums, values.reshape(-1, 32).sum(1) * max(replays, 1))


@case_for_each(*IMAGES)
def launch(kind: str) -> None:
    check_sums(IMAGES[kind]())


@case
def graph() -> None:
    check_sums(IMAGES["ptx"](), replays=3)


@case
def nvml_agrees_with_the_driver() -> None:
    nvml.init_v2()
    assert nvml.device_get_count_v2() == ok(cu.cuDeviceGetCount())
    device = nvml.device_get_handle_by_index_v2(0)
    assert ok(cu.cuDeviceGetName(96, 0)).startswith(nvml.device_get_name(device).encode() + b"\0")
    assert nvml.device_get_uuid(device)[4:].replace("-", "") == ok(cu.cuDeviceGetUuid(0)).bytes.hex()
    memory = nvml.device_get_memory_info_v2(device)
    assert (memory.free, memory.total) == cu.cuMemGetInfo()[1:]


ok(cu.cuInit(0))
ok(cu.cuCtxSetCurrent(ok(cu.cuDevicePrimaryCtxRetain(0))))
run_cases()
