"""Times hashcat and OpenMM through CUDA on our driver, and through their own OpenCL back ends on the same device."""

import statistics
import sys
import time
from collections.abc import Callable

HASHES = ["MD5", "SHA-1", "NTLM", "SHA-256", "SHA-512"]


def hashcat_rate(mode: int, *options: str) -> float:
    from check_hashcat import hashcat

    output = hashcat("--benchmark", "--machine-readable", "--quiet", "--hwmon-disable", "-m", str(mode), *options)
    return float(output.split()[-1].rpartition(":")[2]) / 1e6


def time_hashcat() -> None:
    from check_hashcat import MODES

    print(
        "| Hash | CUDA, MH/s | OpenCL at width 1 | Ratio | OpenCL at its default width | Ratio |\n" + "|---" * 6 + "|"
    )
    opencl, ratios = ["--backend-ignore-cuda", "--opencl-device-types=1,2"], []
    for name in sys.argv[2:] or HASHES:
        sides = ["--backend-ignore-opencl"], [*opencl, "--backend-vector-width=1"], opencl
        ours, narrow, wide = (hashcat_rate(MODES[name], *options) for options in sides)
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
        start = time.perf_counter()
        simulations[index].getIntegrator().step(steps)
        simulations[index].getState(positions=True)
        return (time.perf_counter() - start) * 1000 / steps

    # The two take turns, and the best round counts, so neither pays for compiling or for a busy moment.
    rounds = [(milliseconds_per_step(0), milliseconds_per_step(1)) for _ in range(6)]
    ours, theirs = map(min, zip(*rounds, strict=True))
    print(f"OpenMM: {theirs / ours:.2f}x ({ours:.1f} ms per step on CUDA, {theirs:.1f} on OpenCL)")


PROGRAMS: dict[str, Callable[[], None]] = {"hashcat": time_hashcat, "openmm": time_openmm}
PROGRAMS[sys.argv[1]]()
