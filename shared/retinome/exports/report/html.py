"""Render the report as a self-contained HTML file."""

from base64 import b64encode
from collections.abc import Mapping

from retinome.analysis import Analysis
from retinome.exports.report.content import build_report
from retinome.text import create_template_environment

_TEMPLATE_ENVIRONMENT = create_template_environment("retinome.exports", "report")


def render_html(analysis: Analysis, identity: Mapping[str, str] | None = None) -> str:
    """Return the report of `analysis` as HTML, headed by the labels and values of `identity`."""
    report = build_report(analysis, identity or {})
    template = _TEMPLATE_ENVIRONMENT.get_template("report.html")
    return template.render(report=report, b64encode=b64encode)
