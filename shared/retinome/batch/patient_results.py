"""Selection of one patient's results from the output directories of batches."""

from collections.abc import Sequence
from pathlib import Path

from retinome.batch.output_directory import list_result_directories, read_result
from retinome.errors import InvalidInputError
from retinome.request_metadata import NO_ISSUER, parse_overrides
from retinome.schemas import Result


def find_patient_results(
    roots: Sequence[Path], patient_id: str | None, issuer: str | None
) -> dict[str, Result]:
    """Return the results under `roots` that have `patient_id` and `issuer`, where given.

    The keys are the results' directories. Raises InvalidInputError if there is no such result.
    """
    patient = parse_overrides(patient_id=patient_id, patient_id_issuer=issuer)
    directories = {path.resolve(): path for root in roots for path in list_result_directories(root)}
    results = {}
    for directory in directories.values():
        try:
            result = read_result(directory)
        except ValueError:
            raise InvalidInputError(f"{directory} has an invalid result.json.") from None
        stored_issuer = result.image.patient_id_issuer or NO_ISSUER
        has_id = patient.patient_id in (None, result.image.patient_id)
        if has_id and patient.patient_id_issuer in (None, stored_issuer):
            results[str(directory)] = result
    if not results:
        raise InvalidInputError(
            f"None of the {len(directories)} results in the directories is of this patient."
        )
    return results
