"""Render the templates of the reports on a cohort."""

from retinome.text import create_template_environment


def render_template(template_name: str, /, **variables: object) -> str:
    """Return the template `template_name` with `variables`. It has the filter `format_number`."""
    environment = create_template_environment("retinome.studies.report", "templates")
    environment.filters["format_number"] = _format_number
    return environment.get_template(template_name).render(variables)


def _format_number(value: float | None, format_spec: str = ".2f") -> str:
    return "\N{EN DASH}" if value is None else format(value, format_spec)
