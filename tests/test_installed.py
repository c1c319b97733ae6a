"""The package as a user gets it, outside the checkout."""

import ipaddress
import re
import shutil
import subprocess
import sys

import pytest

from lode_tune.study.preparation import prepare
from tests.studies import ROOT, assert_tracked, outcome_of, started
from tests.support import need

pytestmark = pytest.mark.slow


def call(*command, cwd):
    subprocess.run(list(map(str, command)), cwd=cwd, check=True)


def install_from_git(place):
    """Pip builds a wheel, and unpacks it ahead of the checkout on the path. It installs no dependency."""
    source, pip = place / "source", [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "studies", "__pycache__"))
    git = [need("git"), "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "source"]):
        call(*git, *step, cwd=source)
    call(*pip, "install", *offline, "--target", place / "site", f"git+{source.as_uri()}", cwd=place)
    shutil.rmtree(source)
    assert {path.name for path in (place / "site").iterdir() if "dist-info" not in path.name} == {
        "lode_tune",
        "bin",
    }
    assert (place / "site" / "lode_tune" / "py.typed").exists()
    return [place / "site" / "bin" / "lode-tune", "run", "quickstart"], {"PYTHONPATH": str(place / "site")}


def test_the_installed_quickstart_runs_and_keeps_to_loopback(tmp_path):
    quickstart, environment = install_from_git(tmp_path)
    watch = [need("strace"), "-f", "--seccomp-bpf", "-qq", "-e", "trace=connect,bind,sendto,sendmsg,sendmmsg"]
    shorter = ["--set", "search.trials=2", "--set", "train.epochs=2", "--set", "replay.seeds=[1, 2]"]
    with started(
        [*watch, "-s", "0", "-o", "calls", *quickstart, *shorter], tmp_path, **environment
    ) as driver:
        assert "Winner" in driver.finish()
    assert_tracked(tmp_path / "studies" / "quickstart")
    assert len(outcome_of(tmp_path / "studies" / "quickstart")["trials"]) == 2
    assert prepare("quickstart", ())[None].config.search.trials >= 20
    calls = (tmp_path / "calls").read_text()
    found = re.findall(r'(\w+)\(\d+.*?(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls)
    assert {name for name, _ in found} >= {"bind", "connect"}
    addresses = {ipaddress.ip_address(text.removeprefix("::ffff:")) for _, text in found}
    assert {address for address in addresses if not address.is_loopback} == set()
