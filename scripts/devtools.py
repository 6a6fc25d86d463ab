"""What the development scripts share: their folder, running tools, and reading Debian's archive."""

import os
import platform
import re
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def dev_dir() -> Path:
    """The folder, outside the source tree, that holds everything downloaded."""
    cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("RJITSU_DEV_DIR") or Path(cache, "rjitsu-dev")).absolute()


def warn(text: str) -> None:
    print(f"{Path(sys.argv[0]).name}: warning: {text}", file=sys.stderr)


def fail(text: str) -> NoReturn:
    sys.exit(f"{Path(sys.argv[0]).name}: error: {text}")


def run(*command: str | Path, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> str:
    """Run a command and return its output. If it fails, so does the script."""
    try:
        done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=env, check=False)
    except FileNotFoundError:
        fail(f"{command[0]} is not installed; scripts/setup installs what the scripts need")
    if done.returncode:
        fail(f"this command failed: {shlex.join(map(str, command))}\n{done.stderr}")
    return done.stdout


def debian_mirror() -> str:
    """The mirror that this machine's apt uses, unless DEBIAN_MIRROR names another."""
    ask = "apt-get", "indextargets", "--format", "$(REPO_URI)", "Component: main"
    release = platform.freedesktop_os_release().get("VERSION_CODENAME")
    # Labels are known only after an `apt-get update`.
    mirrors = (
        os.environ.get("DEBIAN_MIRROR")
        or run(*ask, "Label: Debian")
        or run(*ask, "--no-release-info", f"Release: {release}")
    ).split()
    if not mirrors:
        fail("apt knows no Debian mirror; set DEBIAN_MIRROR")
    return mirrors[0]


class Archive:
    """Some suites of Debian's archive, seen by an apt with private state: nothing is installed."""

    def __init__(self, suites: Sequence[str], state: Path) -> None:
        (state / "lists/partial").mkdir(parents=True)
        source = f"deb [arch=amd64 target=Packages signed-by={KEYRING}] {debian_mirror()}"
        (state / "sources.list").write_text("".join(f"{source} {suite} main\n" for suite in suites))
        # With equal priorities the highest version wins, even if it is in experimental.
        (state / "preferences").write_text("Package: *\nPin: release o=Debian\nPin-Priority: 500\n")
        self._config = state / "apt.conf"
        self._config.write_text(f"""#clear APT::Update;
            Dir::Etc {{ SourceList "{state}/sources.list"; SourceParts "/dev/null"; }};
            Dir::Etc {{ Preferences "{state}/preferences"; PreferencesParts "/dev/null"; }};
            Dir::State {{ Lists "{state}/lists"; status "/dev/null"; }};
            Dir::Cache "{state}"; APT::Default-Release ""; Acquire::Retries "3";\n""")
        run("apt-get", "-c", self._config, "--error-on=any", "update")
        self._names = run("apt-cache", "-c", self._config, "pkgnames").split()

    def newest(self, pattern: str) -> str | None:
        """The matching package with the highest name: sonames in package names drift upwards."""
        names = (name for name in self._names if re.fullmatch(pattern, name))
        return max(names, key=lambda name: (len(name), name), default=None)

    def download(self, packages: Sequence[str], folder: Path) -> list[Path]:
        """Download packages (`NAME` or `NAME/SUITE`) into a folder, and return its .deb files."""
        run("apt-get", "-c", self._config, "download", *packages, cwd=folder)
        return sorted(folder.glob("*.deb"))
