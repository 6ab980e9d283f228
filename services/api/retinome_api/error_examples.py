"""The example errors that several routes show in the OpenAPI document."""

from retinome.backend.analyses.repository import ANALYSIS_NOT_FOUND_MESSAGE
from retinome.backend.cohorts.repository import COHORT_NOT_FOUND_MESSAGE
from retinome.backend.studies import STUDY_NOT_FOUND_MESSAGE
from retinome.errors import ConflictError, NotFoundError, QueueFullError, TooLargeError
from retinome_api.multipart.spool import NOT_A_FORM_MESSAGE, NotMultipartError

ANALYSIS_NOT_FOUND = NotFoundError(ANALYSIS_NOT_FOUND_MESSAGE)
ANALYSIS_WITHOUT_RESULT = ConflictError("The analysis has no result: it is queued.")
COHORT_NOT_FOUND = NotFoundError(COHORT_NOT_FOUND_MESSAGE)
STUDY_NOT_FOUND = NotFoundError(STUDY_NOT_FOUND_MESSAGE)
STUDY_WITHOUT_RESULT = ConflictError("The study has no result: it is running.")
NOT_A_FORM = NotMultipartError(NOT_A_FORM_MESSAGE)
QUEUE_FULL = QueueFullError(
    "Cannot add 1 to the 20,000 queued jobs of lane 'images': the limit is 20,000 jobs. "
    "Retry later."
)
UPLOAD_TOO_LARGE = TooLargeError("The upload is larger than the limit of 256 MB.")
