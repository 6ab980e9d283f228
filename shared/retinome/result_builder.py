"""Construction of a `Result` from the outputs of the pipeline's steps."""

from collections.abc import Mapping, Sequence

from retinome import __version__, schemas
from retinome.biomarkers.catalog import DEFINITIONS_VERSION
from retinome.biomarkers.checked_extractor import CheckedMeasurements
from retinome.biomarkers.extractor import Measurements
from retinome.classifiers.trained_model import TrainedModel
from retinome.constants import Modality, Source, Structure
from retinome.images.centering import classify_centering
from retinome.images.image import Image
from retinome.request_metadata import ImageMetadataOverrides
from retinome.schemas import Abstention, Estimate, Prediction, Result
from retinome.segmentation.inference import NETWORKS_BY_MODALITY, SegmentationResult
from retinome.segmentation.model_runner import ModelRunner
from retinome.types import Mask, Point, Segmentation


def describe_image(
    checked: CheckedMeasurements,
    modality: Modality,
    scale: schemas.ScaleDerivation | None,
    segmentation: Segmentation,
    header_image: Image,
    overrides: ImageMetadataOverrides,
) -> schemas.ImageFacts:
    """Return the metadata of `checked.image`. `header_image` has only the file's metadata."""
    image, disc = checked.image, checked.measurements.disc
    demographics = header_image.demographics
    requested_scale = overrides.um_per_px or overrides.fov_mm or overrides.fov_degrees

    def find_source(requested_value: object, header_value: object) -> Source | None:
        return "request" if requested_value else "file" if header_value else None

    return schemas.ImageFacts(
        **dict(overrides.resolve_visit(header_image.visit)),
        modality=modality,
        width=image.shape[1],
        height=image.shape[0],
        eye=image.eye,
        observed_eye=checked.observed_eye,
        centering=classify_centering(
            disc and Point(disc.x, disc.y),
            segmentation.fovea,
            segmentation.aperture_mask,
            image.aspect,
        ),
        um_per_px=image.spacing and image.spacing.x,
        um_per_px_y=image.spacing and image.spacing.y,
        scale=scale if image.spacing else None,
        pixel_aspect=image.aspect,
        projections=list(image.projections) if modality == "octa" else [],
        slab=image.slab,
        age_years=demographics.age_years if overrides.age_years is None else overrides.age_years,
        sex=overrides.sex or demographics.sex,
        camera=header_image.camera,
        sources=schemas.Sources(
            modality=find_source(overrides.modality, header_image.modality) or "image",
            eye=find_source(overrides.eye, header_image.eye) or ("image" if image.eye else None),
            um_per_px=find_source(requested_scale, scale) if image.spacing else None,
        ),
    )


def build_result(
    runner: ModelRunner,
    metadata: schemas.ImageFacts,
    segmentation_result: SegmentationResult,
    measurements: Measurements,
    supplied_masks: Mapping[Structure, Mask],
    alterations: Sequence[str],
    notes: Sequence[str],
) -> Result:
    """Return a result without predictions. `alterations` are further ungradable reasons."""
    segmentation = segmentation_result.segmentation
    reasons = [*map(str, segmentation_result.ungradable_reasons), *alterations]
    disc, fovea = measurements.disc, segmentation.fovea
    network_names = NETWORKS_BY_MODALITY[metadata.modality]
    return Result(
        image=metadata,
        quality=schemas.Quality(
            gradable=not reasons,
            reasons=reasons,
            score=segmentation_result.quality_score,
            sharpness=segmentation_result.sharpness,
        ),
        landmarks=schemas.Landmarks(
            disc=disc and schemas.Disc(x=disc.x, y=disc.y, diameter_px=disc.diameter_px),
            fovea=fovea and schemas.Position(x=fovea.x, y=fovea.y),
        ),
        masks={
            name: "request" if name in supplied_masks else "network" for name in segmentation.masks
        },
        biomarkers=measurements.values,
        unavailable=measurements.unavailable,
        predictions=[],
        abstentions=[],
        notes=[*notes, *measurements.notes],
        provenance=schemas.Provenance(
            code=__version__,
            weights={name: runner.get_version(name) for name in network_names},
            definitions=DEFINITIONS_VERSION,
            classifiers={},
            device=runner.device,
            precision=runner.precision,
        ),
    )


def add_predictions(
    result: Result, classifiers: Sequence[TrainedModel], false_color_reason: str | None
) -> Result:
    """Return a copy of `result` with the outcome of each classifier of its modality.

    If `false_color_reason` is set, the classifiers of color photographs abstain.
    """
    modality = result.image.modality
    active_classifiers = [item for item in classifiers if item.modality == modality]
    if not active_classifiers:
        note = (
            f"No classifier is active for {modality} images. Make one from a labelled cohort with "
            "`retinome study` or /v1/studies."
        )
        return result.model_copy(update={"notes": [*result.notes, note]})
    outcomes = [
        Abstention(
            classifier=classifier.name, reason=f"it needs true colour, but {false_color_reason}"
        )
        if modality == "fundus" and false_color_reason
        else classifier.predict(result)
        for classifier in active_classifiers
    ]
    versions = {classifier.name: classifier.version for classifier in active_classifiers}
    return result.model_copy(
        update={
            "predictions": [outcome for outcome in outcomes if isinstance(outcome, Prediction)],
            "estimates": [outcome for outcome in outcomes if isinstance(outcome, Estimate)],
            "abstentions": [outcome for outcome in outcomes if isinstance(outcome, Abstention)],
            "provenance": result.provenance.model_copy(update={"classifiers": versions}),
        }
    )
