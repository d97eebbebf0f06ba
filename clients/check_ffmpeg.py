"""ffmpeg's CUDA filters against frames recorded on NVIDIA hardware, which `--record` writes afresh."""

import random
import subprocess
import sys
from pathlib import Path
from zipfile import ZIP_LZMA, ZipFile

from cases import case_for_each, run_cases

RECORDING = Path(__file__).with_name("ffmpeg_frames.zip")
FILTERS = [
    "yuv420p scale_cuda=56:42:interp_algo=nearest",
    "yuv420p scale_cuda=56:42:interp_algo=bilinear",
    "nv12 scale_cuda=18:14:interp_algo=bilinear",
    "p010le scale_cuda=26:20:interp_algo=bilinear",
    "nv12 scale_cuda=56:42:interp_algo=bicubic",
    "yuv444p scale_cuda=26:34:interp_algo=lanczos",
    "yuv420p yadif_cuda=send_frame",
    "nv12 yadif_cuda=send_field",
    "p010le yadif_cuda=send_field_nospatial",
]


def frames(name: str) -> bytes:
    """Noise, unlike a picture, shows a sample that is taken from the wrong place."""
    pixels, cuda_filter = name.split()
    source = ["-f", "rawvideo", "-pixel_format", pixels, "-video_size", "40x24", "-i", "-"]
    graph = f"hwupload_cuda,{cuda_filter},hwdownload,format={pixels}"
    command = ["ffmpeg", "-v", "error", *source, "-vf", graph, "-f", "rawvideo", "-"]
    noise = random.Random(1).randbytes(40 * 24 * 6)
    return subprocess.run(command, input=noise, stdout=subprocess.PIPE, check=True).stdout


@case_for_each(*FILTERS)
def matches_the_hardware(name: str) -> None:
    ours, theirs = frames(name), ZipFile(RECORDING).read(name)
    errors = [abs(a - b) for a, b in zip(ours, theirs, strict=True) if a != b]
    print(f"       {len(errors)} of {len(ours)} bytes differ")
    # These two compute their weights with approximate instructions.
    allowed = 1 if "bicubic" in name or "lanczos" in name else 0
    assert ours and max(errors, default=0) <= allowed


if sys.argv[1:] == ["--record"]:
    with ZipFile(RECORDING, "w", ZIP_LZMA) as recording:
        for name in FILTERS:
            recording.writestr(name, frames(name))
else:
    run_cases()
