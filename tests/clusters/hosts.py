"""Several hosts on one machine, each with its own network, name, processes and disk, and no route out."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from lode_tune.environment import NO_TELEMETRY
from lode_tune.study.execution.scratch import short_temporary_folder
from tests.studies import ROOT, Process
from tests.support import need

ADDRESSES = {"head": "10.77.0.1", "first": "10.77.0.2", "second": "10.77.0.3"}
SYSTEM = "/usr/sbin:/usr/bin:/sbin:/bin"
# Names are resolved from a file, so that no host asks a DNS server.
ETC = {
    "hosts": "127.0.0.1 localhost\n" + "".join(f"{address} {name}\n" for name, address in ADDRESSES.items()),
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    "resolv.conf": "nameserver 127.0.0.1\n",
}


class Command(Process):
    """It gets only the environment given, and ends with its host."""

    def __init__(self, arguments, environment, log):
        self._log = log
        with log.open("w") as file:
            self.popen = subprocess.Popen(
                arguments, env=environment, stdin=subprocess.DEVNULL, stdout=file, stderr=file
            )


class Host:
    """It lasts as long as its first process, which ends with the tests even if they are killed."""

    def __init__(self, site, name):
        self.name, self.address, self._site = name, ADDRESSES[name], site
        self._commands = []
        self.disk = site.folder / name  # which the host itself sees as site.local
        self.disk.mkdir()
        (self.disk / "ray_bootstrap_config.yaml").write_text("{}\n")
        self.environment = NO_TELEMETRY | {
            "PATH": f"{Path(sys.executable).parent}:{SYSTEM}",
            "PYTHONPATH": f"{Path(__file__).with_name('startup')}:{ROOT}",
            "HOME": str(site.local),
            "TMPDIR": str(site.local),
            "LANG": "C.UTF-8",
        }
        setup = [
            f"hostname {name}",
            *(f"mount --bind {site.folder / file} /etc/{file}" for file in ETC),
            f"mount --bind {self.disk} {site.local}",
            "ip link set lo up",
            "echo ready",
            "read",
        ]
        private = ["--net", "--uts", "--pid", "--mount-proc", "--fork", "--kill-child"]
        self._holder = subprocess.Popen(
            ["unshare", *private, "bash", "-c", " && ".join(setup)],
            env={"PATH": SYSTEM},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._holder.stdout.readline() == b"ready\n"
        (self.first_process,) = psutil.Process(self._holder.pid).children()

    def ip(self, *commands):
        enter = ["nsenter", "--net", f"--target={self.first_process.pid}", "ip", "-batch", "-"]
        subprocess.run(enter, input="\n".join(commands), text=True, check=True, env={"PATH": SYSTEM})

    def start(self, line, **environment):
        """Start a shell line in the site's shared folder."""
        enter = ["nsenter", "--net", "--uts", "--pid", "--mount", f"--target={self.first_process.pid}"]
        arguments = [*enter, "bash", "-ec", f"cd {self._site.shared}\n{line}"]
        log = self.disk / f"command-{len(self._commands)}.log"
        self._commands.append(Command(arguments, self.environment | environment, log))
        return self._commands[-1]

    def run(self, line, code=0, **environment):
        return self.start(line, **environment).finish(code)

    def processes(self):
        """The command lines of all that runs here."""
        return self.run("for each in /proc/[0-9]*; do tr '\\0' ' ' <$each/cmdline || true; echo; done")

    def attempts_to_leave(self):
        """How often anything here has aimed at an IPv4 address outside the site, as the kernel counts it."""
        table = Path(f"/proc/{self.first_process.pid}/net/snmp").read_text().splitlines()
        return int(dict(zip(table[0].split(), table[1].split(), strict=True))["OutNoRoutes"])

    def kill(self):
        """End every process of the host at once, as a power cut would."""
        if self._holder.poll() is None:
            attempts = self.attempts_to_leave()
            self.first_process.kill()
            for command in self._commands:
                command.popen.wait()
            self._holder.communicate()
            self._site.attempts_to_leave += attempts


class Site:
    """Hosts on one switch, which is on the head."""

    def __init__(self, folder):
        self.folder, self.local, self.shared = folder, folder / "local", folder / "shared"
        self.hosts, self.attempts_to_leave = [], 0
        for each in (self.local, self.shared):
            each.mkdir()
        for name, text in ETC.items():
            (folder / name).write_text(text)

    def add(self, name):
        self.hosts.append(host := Host(self, name))
        if name == "head":
            host.ip("link add eth0 type bridge forward_delay 0", "link set eth0 address 02:00:00:00:00:01")
        else:
            self.hosts[0].ip(
                f"link add {name} type veth peer name eth0 netns {host.first_process.pid}",
                f"link set {name} master eth0 up",
            )
        host.ip(f"address add {host.address}/24 dev eth0", "link set eth0 up")
        return host


@contextmanager
def isolated_site():
    for program in ("ip", "nsenter"):
        need(program, SYSTEM)
    if subprocess.run([need("unshare", SYSTEM), "--net", "--mount", "true"], check=False).returncode:
        give_up = pytest.fail if os.environ.get("LODE_TUNE_TESTS_NEED_PROGRAMS") else pytest.skip
        give_up("needs the right to make namespaces, which root has")
    with short_temporary_folder() as folder:
        site = Site(Path(folder))
        try:
            yield site
        finally:
            for host in reversed(site.hosts):
                host.kill()
        assert site.attempts_to_leave == 0, "a host aimed at an address to which it has no route"
