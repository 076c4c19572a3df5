"""A host to log in to: a real sshd on loopback, with its own accounts, sudo rules and scratch disks."""

import contextlib
import os
import socket
import subprocess
from pathlib import Path

from .api import Json
from .network import free_port, require_isolation
from .processes import eventually, scratch, spawn
from .tcp import Listener, readable

PASSWORD = "correct-horse"

# deploy has plain sudo, asked needs its password and strict a terminal. app is only ever become.
_USERS = {"root": 0, "deploy": 4001, "asked": 4002, "strict": 4003, "app": 4004}
_SUDOERS = """Defaults !fqdn, !lecture, !syslog, timestamp_timeout=0
Defaults:strict requiretty
root,deploy,strict ALL=(ALL) NOPASSWD: ALL
asked ALL=(ALL) ALL
"""
# Every mount is private to the host, so this machine's accounts and files are not touched.
_BOOT = """
lay() { mount -t overlay -o "lowerdir=$1:$2" overlay "$2"; }
if [ "$3" != / ]; then lay "$3/usr" /usr; lay "$1/etc:$3/etc" /etc; else lay "$1/etc" /etc; fi
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/sshd
cp -r "$1/ssh" /run/ssh
chmod 755 /run/ssh
for directory in /home /tmp /var/tmp /dev/shm; do mount -t tmpfs tmpfs "$directory"; done
chmod 755 /home
for user in $2; do install -d -m 700 -o "$user" "/home/$user"; done
exec /usr/sbin/sshd -D -e -f /run/ssh/config
"""


class Link(Listener):
    """The network between the controller and a host."""

    def __init__(self, host: "SshHost") -> None:
        super().__init__("127.0.0.1", free_port(), self._relay)
        self._upstream = ("127.0.0.1", host.port)
        self._generation = 0
        self.start()

    def drop_packets(self) -> None:
        """The connections so far stay open, and carry nothing more."""
        self._generation += 1

    def _relay(self, client: socket.socket) -> None:
        generation = self._generation
        with socket.create_connection(self._upstream) as server:
            while data := (source := readable(client, server)).recv(1 << 20):
                if generation == self._generation:
                    (client if source is server else server).sendall(data)


class SshHost:
    def __init__(self) -> None:
        require_isolation()
        if Path("/proc/self/uid_map").read_text().split()[2] == "1":
            raise RuntimeError("the SSH tests switch between users, which takes the real root: use sudo")
        self.port = free_port()
        self._files = scratch("sshd")
        self._write_files()
        namespaces = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
        boot = ["sh", "-ec", _BOOT, "boot", str(self._files), " ".join(_USERS), os.environ["SSH_HOST_FILES"]]
        with (self._files / "log").open("w") as log:
            self._process = spawn([*namespaces, *boot], stderr=log)
        eventually(self._listening, "sshd")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def variables(self, user: str = "deploy") -> Json:
        """Ansible's inventory variables for logging in."""
        known_hosts = self._files / "known_hosts"
        return {
            "ansible_connection": "ssh",
            "ansible_host": "127.0.0.1",
            "ansible_port": self.port,
            "ansible_user": user,
            "ansible_ssh_private_key_file": str(self._files / "ssh/key"),
            "ansible_ssh_common_args": f"-F none -o HostKeyAlias=node -o UserKnownHostsFile={known_hosts}",
            "ansible_python_interpreter": "/no/python/here",
        }

    def sh(self, script: str) -> str:
        """Runs a script as root among the host's files."""
        enter = ["nsenter", f"--mount=/proc/{self._process.pid}/ns/mnt"]
        return subprocess.check_output([*enter, "sh", "-ec", script], text=True).strip()

    def processes(self) -> dict[int, str]:
        """The command line of each of the host's processes, by its id there."""
        found = {}
        for file in Path(f"/proc/{self._process.pid}/root/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                found[int(file.parent.name)] = file.read_text().replace("\0", " ")
        return found

    def kill(self, pid: int) -> None:
        enter = ["nsenter", f"--pid=/proc/{self._process.pid}/ns/pid_for_children"]
        subprocess.run([*enter, "sh", "-c", f"kill -KILL {pid}"], check=True)

    def _write_files(self) -> None:
        (self._files / "ssh").mkdir(parents=True)
        (self._files / "etc").mkdir(mode=0o755)
        key = self._files / "ssh/key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
        hashed = subprocess.check_output(["openssl", "passwd", "-6", PASSWORD], text=True).strip()
        accounts = _USERS | {"sshd": 4100}
        files = {
            "etc/passwd": "".join(
                f"{name}:x:{n}:{n}::/home/{name}:/bin/sh\n" for name, n in accounts.items()
            ),
            "etc/group": "".join(f"{name}:x:{n}:\n" for name, n in accounts.items()) + "tty:x:5:\n",
            "etc/shadow": "".join(f"{name}:{hashed}:19000:0:99999:7:::\n" for name in accounts),
            "etc/sudoers": _SUDOERS,
            "known_hosts": f"node {key.with_suffix('.pub').read_text()}",
            "ssh/config": f"ListenAddress 127.0.0.1:{self.port}\nHostKey /run/ssh/key\nPidFile none\n"
            "AuthorizedKeysFile /run/ssh/key.pub\nMaxSessions 50\nMaxStartups 50\n"
            "Subsystem sftp internal-sftp\n",
        }
        for name, text in files.items():
            (self._files / name).write_text(text)
            os.chmod(self._files / name, 0o644)

    def _listening(self) -> bool:
        assert self._process.poll() is None, (self._files / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
