"""Times hashcat and OpenMM against their own OpenCL back ends on the same device, and tiny calls from Python.

All run on one core and are charged for their processor time, so other work on the machine does not skew the ratios.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

HASHES = ["MD5", "SHA-1", "NTLM", "SHA-256", "SHA-512"]
SECONDS = 2


def processor_seconds(process: int) -> float:
    user, system = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def hashcat_rate(name: str, *options: str) -> float:
    """Millions of hashes a second, in the search that hashcat's own benchmark makes."""
    from check_hashcat import attack, example

    status = ["--kernel-loops=1024", "--quiet", "--status", "--status-json", "--status-timer=1"]
    command = ["hashcat", *attack(name), *status, *options, example(name)["example_hash"], "?b" * 7]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:
        samples = []
        for line in process.stdout or []:
            if line.startswith("{") and (hashes := json.loads(line)["progress"][0]):
                samples.append((hashes, processor_seconds(process.pid)))
                if (seconds := samples[-1][1] - samples[0][1]) >= SECONDS:
                    process.kill()
                    return (hashes - samples[0][0]) / seconds / 1e6
    sys.exit(f"{command} stopped early")


def time_hashcat() -> None:
    print(
        "| Hash | CUDA, MH/s | OpenCL at width 1 | Ratio | OpenCL at its default width | Ratio |\n" + "|---" * 6 + "|"
    )
    # Its own tuning goes by the clock. These sizes make each launch at least a million hashes.
    cuda = ["--backend-ignore-opencl", "--kernel-accel=16"]
    opencl, ratios = ["--backend-ignore-cuda", "--opencl-device-types=1,2", "--kernel-accel=1024"], []
    for name in sys.argv[2:] or HASHES:
        sides = cuda, [*opencl, "--backend-vector-width=1"], opencl
        ours, narrow, wide = (hashcat_rate(name, *options) for options in sides)
        ratios.append((ours / narrow, ours / wide))
        print(
            f"| {name} | {ours:.1f} | {narrow:.1f} | {ours / narrow:.2f} | {wide:.1f} | {ours / wide:.2f} |", flush=True
        )
    print(
        "hashcat: {:.2f}x at width 1, {:.2f}x at its default".format(
            *map(statistics.geometric_mean, zip(*ratios, strict=True))
        )
    )


def time_openmm() -> None:
    from check_openmm import context, water

    simulations, steps = [context(water(), platform) for platform in ("CUDA", "OpenCL")], 20

    def milliseconds_per_step(index: int) -> float:
        start = time.process_time()
        simulations[index].getIntegrator().step(steps)
        simulations[index].getState(positions=True)
        return (time.process_time() - start) * 1000 / steps

    # The two take turns, and the best round counts, so neither pays for compiling.
    rounds = [(milliseconds_per_step(0), milliseconds_per_step(1)) for _ in range(6)]
    ours, theirs = map(min, zip(*rounds, strict=True))
    print(f"OpenMM: {theirs / ours:.2f}x ({ours:.1f} ms per step on CUDA, {theirs:.1f} on OpenCL)")


def time_calls(name: str, call: Callable[[], object], wait: Callable[[], object]) -> None:
    """Ten times the calls shows whether their cost grows with the length of the queue."""

    def microseconds_per_call(count: int) -> float:
        start = time.process_time()
        for _ in range(count):
            call()
        wait()
        return (time.process_time() - start) * 1e6 / count

    few, many = (min(microseconds_per_call(count) for _ in range(3)) for count in (1000, 10_000))
    print(f"{name}: {few:.1f} us for each of 1,000 tiny calls, {many:.1f} us for each of 10,000")


def time_cupy() -> None:
    import cupy

    values = cupy.zeros(32, "float32")
    time_calls("CuPy", lambda: cupy.add(values, values, values), cupy.cuda.runtime.deviceSynchronize)


def time_numba() -> None:
    from numba import cuda

    @cuda.jit
    def number(values):
        values[cuda.threadIdx.x] = cuda.threadIdx.x

    values, launch = cuda.device_array(32, "int32"), number[1, 32]
    time_calls("Numba", lambda: launch(values), cuda.synchronize)


PROGRAMS = {"hashcat": time_hashcat, "openmm": time_openmm, "cupy": time_cupy, "numba-cuda": time_numba}
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
PROGRAMS[sys.argv[1]]()
