"""The binaries that the controller has, and the platform that each is for."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from ansible import constants

from . import SetupError
from .shell import ANY_PLATFORM, assign

FILES = Path(__file__).resolve().parents[2] / "files"

ELF_MACHINES = {0x3E: "Linux x86_64", 0xB7: "Linux aarch64", 0xF3: "Linux riscv64"}
MACH_O_HEADERS = {"cffaedfe07000001": "Darwin x86_64", "cffaedfe0c000001": "Darwin arm64"}


def platform_of(binary: Path) -> str | None:
    """What `uname -sm` prints where the binary runs, if its header tells."""
    with binary.open("rb") as file:
        header = file.read(20)
    if header.startswith(b"\x7fELF"):
        return ELF_MACHINES.get(int.from_bytes(header[18:20], "little"))
    return MACH_O_HEADERS.get(header[:8].hex())


def platform_named(binary: Path) -> str:
    """The platform of `kube-converge-MACHINE` or `kube-converge-darwin-MACHINE`."""
    name = binary.name.removeprefix("kube-converge-")
    if name.startswith("darwin-"):
        return "Darwin " + name.removeprefix("darwin-").replace("aarch64", "arm64")
    return "Linux " + name


def available_binaries(own_build: str) -> dict[str, Path]:
    """The controller's binaries by platform: the user's own, else the role's, else one on PATH."""
    if own_build:
        path = Path(os.path.expanduser(own_build))
        if not path.is_file():
            raise SetupError(f"kube_converge_binary is {path}, which is no file on the controller")
        return {platform_of(path) or ANY_PLATFORM: path}
    binaries = {}
    if installed := shutil.which("kube-converge"):
        path, controller = Path(installed).resolve(), os.uname()
        binaries[platform_of(path) or f"{controller.sysname} {controller.machine}"] = path
    for path in FILES.glob("kube-converge-*"):
        if not path.suffix:
            binaries[platform_named(path)] = path
    return binaries


def binary_for(platform: str, binaries: Mapping[str, Path]) -> Path:
    if binary := binaries.get(platform) or binaries.get(ANY_PLATFORM):
        return binary
    system, machine = platform.partition(" ")[::2]
    have = ", ".join(f"{path} is for {key}" for key, path in sorted(binaries.items()))
    if system == "Darwin":
        remedy = "Run `scripts/build` in a checkout of kube-converge on a Mac"
    elif system != "Linux":
        remedy = "Run the task on a Linux or macOS host"
    elif machine in ("x86_64", "aarch64"):
        remedy = f"Run `scripts/build --arch {machine}` in a checkout of kube-converge on Linux"
    else:
        remedy = "Run `scripts/build` in a checkout of kube-converge on such a machine"
    raise SetupError(
        f"there is no kube-converge binary for {platform} "
        f"({have or f'none in {FILES} or on the PATH of the controller'}). "
        f"{remedy}, or `cargo install` it, and set kube_converge_binary to the file; "
        "or use delegate_to with a host that has a binary"
    )


def checksum(binary: Path) -> str:
    """SHA-256, remembered in the run's temporary directory because each task is a new process."""
    stat = binary.stat()
    identity = f"{stat.st_dev}-{stat.st_ino}-{stat.st_size}-{stat.st_ctime_ns}"
    memo = Path(constants.DEFAULT_LOCAL_TMP, f"kube-converge-{identity}")
    with contextlib.suppress(OSError):
        return os.readlink(memo)
    digest = hashlib.sha256(binary.read_bytes()).hexdigest()
    with contextlib.suppress(OSError):
        memo.symlink_to(digest)
    return digest


def fingerprint(binary: Path) -> str:
    return assign(sum=checksum(binary), size=binary.stat().st_size)
