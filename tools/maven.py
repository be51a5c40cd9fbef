"""Fetches Java programs from Maven, once, into the user's cache folder."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

LOGGER = "org.slf4j:slf4j-simple:1.7.36"
_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
_POM = """<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId><artifactId>local</artifactId><version>1</version>
  <dependencies>{}</dependencies>
</project>"""
_DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"


class UnavailableError(RuntimeError):
    """Java or Maven is missing, or the program could not be fetched."""


def jars(name: str, *artifacts: str) -> Path:
    """A folder with each GROUP:ARTIFACT:VERSION and all that it needs."""
    dependencies = "".join(_DEPENDENCY.format(*artifact.split(":")) for artifact in artifacts)
    return _fetch(name, dependencies, f"{_PLUGIN}:copy-dependencies", "-DincludeScope=runtime")


def archive(name: str, artifact: str) -> Path:
    """A folder with what the archive GROUP:ARTIFACT:VERSION:TYPE:CLASSIFIER holds."""
    return _fetch(name, "", f"{_PLUGIN}:unpack", f"-Dartifact={artifact}")


def _fetch(name: str, dependencies: str, *arguments: str) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ncgt-stream"
    folder = cache / name
    if shutil.which("java") is None:
        raise UnavailableError(f"{name} needs Java 17 or later, and there is no `java` on the PATH")
    if folder.is_dir():
        return folder
    if shutil.which("mvn") is None:
        raise UnavailableError(f"Maven fetches {name}, and there is no `mvn` on the PATH")
    print(f"Fetching {name} into {folder}", file=sys.stderr)
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as work:
        Path(work, "pom.xml").write_text(_POM.format(dependencies))
        command = ["mvn", "-B", "-q", *arguments, "-DoutputDirectory=out"]
        maven = subprocess.run(command, cwd=work, capture_output=True, text=True)
        if maven.returncode:
            raise UnavailableError(f"Maven could not fetch {name}:\n{maven.stdout[-2000:]}")
        if not folder.is_dir():
            Path(work, "out").rename(folder)
    return folder
