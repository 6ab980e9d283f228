"""Small labelled data sets for the training tests."""

import pytest

from retinome import pipeline
from retinome.images.image import Image
from retinome.request_metadata import ImageMetadataOverrides
from testkit.sample_images import make_fundus_image, make_octa_image, make_slo_image, save_image


@pytest.fixture(scope="session")
def datasets(tmp_path_factory):
    """A directory for each modality, with a train and a test row labelled by the networks."""
    root = tmp_path_factory.mktemp("data")
    images = {"fundus": make_fundus_image(400), "slo": make_slo_image(), "octa": make_octa_image()}
    directories = {modality: root / modality / f"{modality}_set" for modality in images}
    for modality, pixels in images.items():
        overrides = ImageMetadataOverrides(modality=modality)
        masks = pipeline.run_pipeline(Image(pixels), overrides).segmentation.masks
        for name in ("a", "b"):
            save_image(directories[modality] / f"images/{name}.png", pixels)
            for structure, mask in masks.items():
                save_image(directories[modality] / structure / f"{name}.png", mask)
        (directories[modality] / "manifest.csv").write_text("id,split,eye\na,train,L\nb,test,L\n")
    return directories
