"""Classification of the image type, and the quality score from the same network."""

from typing import NamedTuple

import cv2
import numpy as np

from retinome.constants import IMAGE_TYPES, MODALITIES, UNSUPPORTED_IMAGE_TYPES, ImageType, Modality
from retinome.errors import UnsupportedImageError
from retinome.geometry import CropTransform, get_bounding_box
from retinome.images.conversion import to_rgb
from retinome.probabilities import compute_sigmoid
from retinome.segmentation.model_runner import ModelRunner
from retinome.segmentation.quality import UngradableReason
from retinome.types import FloatImage, Mask, Pixels

INPUT_SIZE_PX = 160
_MIN_DETECTION_LOGIT = 1.0
_MIN_UNSUPPORTED_TYPE_LOGIT = 0.0
_MAX_MISMATCH_LOGIT = -1.0
# How far one type's logit must exceed another's for the difference to be decisive.
_MIN_LOGIT_MARGIN = 2.0
# In gray levels. A uniform image has no features by which to name a type.
_MIN_INTENSITY_DEVIATION = 3.0

_UNSUPPORTED_TYPE_DESCRIPTIONS: dict[ImageType, str] = {
    "widefield": "a wide-field image",
    "fluorescein": "a dye angiogram (fluorescein or indocyanine green)",
    "autofluorescence": "an autofluorescence image",
    "neonatal": "a neonatal wide-field photograph",
    "smartphone": "a smartphone photograph",
    "bscan": "an OCT B-scan",
}
_SUPPORTED_TYPES_TEXT = "a fundus photograph, an IR-SLO scan or an en face OCTA image"


class ImageClassification(NamedTuple):
    """The outputs of the modality network. All logits are low if the image shows no retina."""

    logits: dict[ImageType, float]
    """The weights of release 0.1.0 have only the three modalities, and no `quality_score`."""
    quality_score: float | None

    def get_modality(self) -> Modality:
        """Return the most likely modality, or raise UnsupportedImageError."""
        modality = max(MODALITIES, key=self.logits.__getitem__)
        self._reject_unsupported_type(self.logits[modality])
        rival_logits = [self.logits.get(name, -np.inf) for name in UNSUPPORTED_IMAGE_TYPES]
        if self.logits[modality] < max(_MIN_DETECTION_LOGIT, max(rival_logits) + _MIN_LOGIT_MARGIN):
            raise UnsupportedImageError(
                f"The image does not look like {_SUPPORTED_TYPES_TEXT}. "
                "If it is one, set modality to fundus, slo or octa."
            )
        return modality

    def check_declared_modality(self, modality: Modality) -> UngradableReason | None:
        """Return the `no retina` reason if the image does not match `modality`, else None.

        Raises UnsupportedImageError if it is clearly of an unsupported type. A clear IR-SLO scan
        passes for a photograph and the reverse, since a grayscale photograph can resemble a scan.
        """
        names: tuple[ImageType, ...] = ("octa",) if modality == "octa" else ("fundus", "slo")
        logit = max(self.logits[name] for name in names)
        self._reject_unsupported_type(logit + _MIN_LOGIT_MARGIN)
        if description := self._describe_unsupported_type(logit):
            return UngradableReason("no retina", f"the image may be {description}")
        if self.logits[modality] > _MAX_MISMATCH_LOGIT or logit >= _MIN_DETECTION_LOGIT:
            return None
        return UngradableReason(
            "no retina", f"the image does not look like its modality, {modality}"
        )

    def _describe_unsupported_type(self, min_logit: float) -> str | None:
        """Return the most likely type's description, if it is unsupported and over `min_logit`."""
        image_type = max(self.logits, key=self.logits.__getitem__)
        is_detected = self.logits[image_type] > max(min_logit, _MIN_UNSUPPORTED_TYPE_LOGIT)
        return _UNSUPPORTED_TYPE_DESCRIPTIONS.get(image_type) if is_detected else None

    def _reject_unsupported_type(self, min_logit: float) -> None:
        if description := self._describe_unsupported_type(min_logit):
            raise UnsupportedImageError(
                f"The image looks like {description}, which Retinome does not analyse. "
                f"Send {_SUPPORTED_TYPES_TEXT}."
            )


def normalize_exposure(pixels: Pixels) -> FloatImage:
    """Return `pixels` scaled by their 99th percentile, with shape (height, width, 3).

    All channels share one gain, because color is a strong cue for the modality.
    """
    intensities = to_rgb(pixels).astype(np.float32)
    white_level = np.quantile(intensities[::2, ::2], 0.99)
    return np.asarray(4 * intensities / (white_level + 20) - 1.8, np.float32)


def classify_image(
    model_runner: ModelRunner, pixels: Pixels, fov_mask: Mask
) -> ImageClassification:
    """Run the modality network on the bounding box of `fov_mask` in `pixels`."""
    transform = CropTransform(get_bounding_box(fov_mask), INPUT_SIZE_PX, INPUT_SIZE_PX)
    crop = transform.transform_image(pixels)
    logits = model_runner.predict("modality", normalize_exposure(crop)).ravel().tolist()
    _, deviations = cv2.meanStdDev(crop, mask=transform.transform_mask(fov_mask).view(np.uint8))
    image_types = IMAGE_TYPES if deviations.max() >= _MIN_INTENSITY_DEVIATION else MODALITIES
    quality_logits = logits[len(IMAGE_TYPES) :]
    quality_score = float(compute_sigmoid(quality_logits[0])) if quality_logits else None
    return ImageClassification(dict(zip(image_types, logits, strict=False)), quality_score)
