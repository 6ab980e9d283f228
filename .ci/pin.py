"""Write constraints.txt from this environment: `.venv/bin/python .ci/pin.py`.

It pins what `retinome[dev]` needs, and nothing else that happens to be installed.
"""

from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

HEADER = "# The versions that the tests pass with. Written by .ci/pin.py.\n"


def collect_dependencies(
    name: str, extra: str, visited: set[tuple[str, str]]
) -> set[tuple[str, str]]:
    """Add the (name, extra) of a distribution and of all that it requires to `visited`."""
    if (name, extra) not in visited:
        visited.add((name, extra))
        for requirement in map(Requirement, distribution(name).requires or ()):
            if not requirement.marker or requirement.marker.evaluate({"extra": extra}):
                for required_extra in ("", *requirement.extras):
                    collect_dependencies(
                        canonicalize_name(requirement.name), required_extra, visited
                    )
    return visited


if __name__ == "__main__":
    names = sorted(
        {name for name, _ in collect_dependencies("retinome", "dev", set())} - {"retinome"}
    )
    # Without its local part, such as +cpu, a version admits each build of torch.
    pins = (f"{name}=={Version(distribution(name).version).public}\n" for name in names)
    (Path(__file__).parents[1] / "constraints.txt").write_text(HEADER + "".join(pins))
