"""The memory that this process may still use, within the limits of its control groups."""

from collections.abc import Iterator
from pathlib import Path

import psutil

# The hierarchy's directory, its limit and usage files, and the reclaimable part in memory.stat.
_CGROUP_V2 = ("", "memory.max", "memory.current", "inactive_file")
_CGROUP_V1 = ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")


def measure_available_memory() -> int:
    """Return the bytes that new processes can use without swapping or exceeding a cgroup limit."""
    headrooms = iter_cgroup_headrooms(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))
    return min([int(psutil.virtual_memory().available), *headrooms])


def iter_cgroup_headrooms(membership_path: Path, mount_point: Path) -> Iterator[int]:
    """Yield the unused bytes of each memory limit on the cgroups in `membership_path` or above.

    A container's own cgroup is usually mounted at `mount_point`, so that is always examined.
    """
    lines = membership_path.read_text().splitlines() if membership_path.exists() else []
    for line in lines:
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        hierarchy, limit_name, usage_name, cache_key = _CGROUP_V1 if controllers else _CGROUP_V2
        group_path = Path(group.lstrip("/"))
        for ancestor in (group_path, *group_path.parents):
            directory = mount_point / hierarchy / ancestor
            try:
                limit_bytes = int((directory / limit_name).read_text())
                usage_bytes = int((directory / usage_name).read_text())
                counters = (directory / "memory.stat").read_text().splitlines()
            except (OSError, ValueError):  # The group is not mounted, or its limit is "max".
                continue
            cache_bytes = int(dict(map(str.split, counters)).get(cache_key, 0))
            yield max(0, limit_bytes - usage_bytes + cache_bytes)
