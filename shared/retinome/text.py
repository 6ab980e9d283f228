"""Text formatting shared by error messages and reports."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jinja2


def format_list(names: Sequence[str], max_count: int = 10) -> str:
    """Return the first `max_count` of `names`, as in `a, b, c and 4 more`."""
    suffix = f" and {len(names) - max_count} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + suffix


def create_template_environment(package_name: str, directory: str) -> jinja2.Environment:
    """Return a Jinja environment for the templates in `directory` of the package `package_name`.

    It escapes HTML, and an undefined variable raises an error.
    """
    import jinja2  # Imported lazily: every command imports this module, and few render HTML.

    return jinja2.Environment(
        loader=jinja2.PackageLoader(package_name, directory),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
