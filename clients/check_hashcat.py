"""hashcat's self-test, and the cracking of its own example hash, in ten modes. It needs `libnvrtc` on the path."""

import json
import subprocess
import sys
from pathlib import Path

from cases import case_for_each, run_cases

MODES = {
    "MD5": 0,
    "SHA-1": 100,
    "NTLM": 1000,
    "SHA-256": 1400,
    "SHA-512": 1700,
    "SHA3-256": 17400,
    "DES": 1500,
    "md5crypt": 500,
    "bcrypt": 3200,
    "WPA-PBKDF2": 22000,
}


def hashcat(*arguments: str) -> str:
    """It exits with 0 even when its self-test fails, so the output decides."""
    process = subprocess.run(
        ["hashcat", *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    output = process.stdout + process.stderr
    assert process.returncode == 0 and "self-test failed" not in output, output
    return output


def example(name: str) -> dict[str, str]:
    mode = str(MODES[name])
    return json.loads(hashcat("--hash-info", "--machine-readable", "--quiet", "-m", mode))[mode]


def attack(name: str) -> list[str]:
    """The options for a search by mask that leaves no files."""
    options = ["--potfile-disable", "--restore-disable", "--logfile-disable", "--hwmon-disable"]
    # Two runs under one name refuse each other, and the user may have one going.
    options.append(f"--session=zluda-{Path(sys.argv[0]).stem}")
    return [*options, "--optimized-kernel-enable", "--force", "--attack-mode=3", f"--hash-type={MODES[name]}"]


@case_for_each(*MODES)
def cracks(name: str) -> None:
    digest, password = map(example(name).__getitem__, ("example_hash", "example_pass"))
    # Fixed sizes spare the minutes that its tuning spends on slow hashes.
    sizes = ["--kernel-accel=1", "--kernel-threads=8" if name == "bcrypt" else "--kernel-threads=64"]
    output = hashcat(*attack(name), *sizes, "--backend-ignore-opencl", digest, f"?l{password[1:4]}?l{password[5:]}")
    assert "CUDA API" in output and "Cracked" in output and f":{password}\n" in output, output


if __name__ == "__main__":
    run_cases()
