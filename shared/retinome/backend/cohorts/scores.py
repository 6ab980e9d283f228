"""The quality and outlier scores by which a cohort's images are ranked for review."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import batched
from typing import NamedTuple

from sqlalchemy import select

from retinome.backend.analyses.results import load_results
from retinome.backend.cohorts.repository import select_members
from retinome.backend.store import Store
from retinome.biomarkers.outliers import OUTLIER_BIOMARKERS, OutlierScore, OutlierScorer
from retinome.constants import Modality
from retinome.db.models.analyses import AnalysisRow, BiomarkerRow
from retinome.db.models.cohorts import MemberRow

_IDS_PER_STATEMENT = 500
_CACHED_COHORT_COUNT = 4


class ImageScores(NamedTuple):
    """The scores of one analysis; None where it has none."""

    quality: float | None = None
    outlier: OutlierScore | None = None


def load_scores(
    store: Store, cohort_id: str, analysis_ids: Sequence[str]
) -> dict[str, ImageScores]:
    """Return the scores of those `analysis_ids` that have a result, within `cohort_id`."""
    with store.transaction() as session:
        results = load_results(session, analysis_ids)
        if not results:
            return {}
        members = select_members(cohort_id).join(MemberRow.analysis)
        members = members.where(AnalysisRow.gradable.is_(True))
        reference_ids = frozenset(session.scalars(members.with_only_columns(AnalysisRow.id)))
    scorer = _load_scorer(store, reference_ids)
    return {
        analysis_id: ImageScores(
            result.quality.score, scorer.score_image(result.image.modality, result.biomarkers)
        )
        for analysis_id, result in results.items()
    }


# A stored result never changes, so the pages of one list can share a scorer.
@lru_cache(maxsize=_CACHED_COHORT_COUNT)
def _load_scorer(store: Store, analysis_ids: frozenset[str]) -> OutlierScorer:
    return OutlierScorer(_iter_samples(store, analysis_ids))


def _iter_samples(
    store: Store, analysis_ids: frozenset[str]
) -> Iterator[tuple[Modality, str, float]]:
    names = {name for modality_names in OUTLIER_BIOMARKERS.values() for name in modality_names}
    query = select(AnalysisRow.modality, BiomarkerRow.name, BiomarkerRow.value)
    query = query.join_from(BiomarkerRow, AnalysisRow).where(BiomarkerRow.name.in_(names))
    with store.transaction() as session:
        for batch in batched(analysis_ids, _IDS_PER_STATEMENT, strict=False):
            rows = session.execute(query.where(BiomarkerRow.analysis_id.in_(batch)))
            yield from ((modality, name, value) for modality, name, value in rows if modality)
