"""The routers, one module for each resource, in the order that /docs shows them.

A route function's name is public: it is the OpenAPI `operationId` and the audit trail's `action`.
"""

from retinome_api.routes import (
    analyses,
    associations,
    audit,
    biomarkers,
    classifiers,
    cohort_members,
    cohorts,
    deliveries,
    dicomweb,
    downloads,
    health,
    images,
    metrics,
    reference_fits,
    reference_ranges,
    revisions,
    studies,
    web_ui,
)

ROUTERS = (
    analyses.router,
    revisions.router,
    images.router,
    downloads.router,
    dicomweb.router,
    deliveries.router,
    biomarkers.router,
    cohorts.router,
    cohorts.upload_router,
    cohort_members.router,
    studies.router,
    studies.signed_url_router,
    classifiers.router,
    classifiers.admin_router,
    associations.router,
    associations.signed_url_router,
    reference_fits.router,
    reference_fits.signed_url_router,
    reference_ranges.router,
    reference_ranges.admin_router,
    audit.router,
    health.router,
    metrics.router,
    web_ui.router,
)
