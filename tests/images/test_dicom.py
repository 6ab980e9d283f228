"""Reading of single DICOM instances."""

import io

import imagecodecs
import numpy as np
import PIL.Image
import pytest
from pydicom import FileMetaDataset, dcmwrite, uid

from retinome.errors import TooLargeError, UnreadableImageError, UnsupportedImageError
from retinome.images.io.reader import preview_image, read_image
from testkit.dicom import (
    make_b_scan,
    make_code_sequence,
    make_dataset,
    make_en_face,
    make_infrared,
    make_instance,
    make_photograph,
    make_secondary_capture,
    set_encapsulated_frame,
    to_bytes,
)
from testkit.image_files import GRAY_PIXELS, RGB_PIXELS, encode_image, scale_bit_depth

WIDE_FIELD_SOP_CLASS = uid.WideFieldOphthalmicPhotographyStereographicProjectionImageStorage
COLOR_TYPE = ["ORIGINAL", "PRIMARY", "", "COLOR"]
RED_FREE_TYPE = ["ORIGINAL", "PRIMARY", "", "REDFREE"]


def make_channel_tags(*meanings):
    """Return the tag that describes one channel for each of `meanings`, with private codes."""
    items = [make_code_sequence(("1", "99X", meaning))[0] for meaning in meanings]
    return {"ChannelDescriptionCodeSequence": items}


def read_dataset_image(dataset):
    return read_image(to_bytes(dataset))


def set_palette(dataset, channel_tables):
    """Give `dataset` a palette from 256 red, green and blue 8-bit values. Returns `dataset`."""
    dataset.PhotometricInterpretation = "PALETTE COLOR"
    for channel, table in zip(("Red", "Green", "Blue"), channel_tables, strict=True):
        table_bytes = scale_bit_depth(table, 16).tobytes()
        dataset.add_new(f"{channel}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        dataset.add_new(f"{channel}PaletteColorLookupTableData", "OW", table_bytes)
    return dataset


def test_read_image_takes_eye_and_spacing_from_tags():
    dataset = make_infrared(GRAY_PIXELS, ImageLaterality="R", PixelSpacing=[0.012, 0.006])
    image = read_dataset_image(dataset)
    assert (image.modality, image.eye, image.spacing) == ("slo", "R", (6, 12))
    dataset = make_infrared(GRAY_PIXELS, ImageLaterality=None, Laterality="R")
    assert read_dataset_image(dataset).eye == "R"
    assert read_dataset_image(make_infrared(GRAY_PIXELS, ImageLaterality="B")).eye is None


@pytest.mark.parametrize("make_input", [make_infrared, make_en_face])
@pytest.mark.parametrize(
    "tags", [{"PixelSpacing": None, "PixelAspectRatio": [2, 1]}, {"PixelSpacing": [2, 1]}]
)
def test_read_image_keeps_aspect_ratio_without_spacing(make_input, tags):
    image = read_dataset_image(make_input(GRAY_PIXELS, **tags))
    assert (image.spacing, image.aspect) == (None, 2)


@pytest.mark.parametrize(
    "spacing_mm", [None, "", [1, 1], [0, 0], [0.2646] * 2, [0.0847] * 2, [0.1] * 2, [0.01]]
)
def test_read_image_ignores_placeholder_spacing(spacing_mm):
    assert read_dataset_image(make_infrared(GRAY_PIXELS, PixelSpacing=spacing_mm)).spacing is None


@pytest.mark.parametrize(
    ("dataset", "expected_modality"),
    [
        (make_photograph(RGB_PIXELS), "fundus"),
        (make_photograph(GRAY_PIXELS), None),
        (make_photograph(np.dstack([GRAY_PIXELS] * 3)), None),
        (make_photograph(np.dstack([GRAY_PIXELS, GRAY_PIXELS, GRAY_PIXELS | 1])), None),
        (make_infrared(RGB_PIXELS), None),
        (make_secondary_capture(RGB_PIXELS), None),
        (make_infrared(GRAY_PIXELS, SeriesDescription="FA + IR"), "slo"),
        (make_en_face(GRAY_PIXELS), "octa"),
        (make_photograph(GRAY_PIXELS, ("LSO", "99CZM", "Line Scanning Ophthalmoscope")), "slo"),
        (
            make_photograph(
                GRAY_PIXELS,
                SeriesDescription="Angiography 3x3 Deep",
                ChannelDescriptionCodeSequence=make_code_sequence(("R-102BE", "SRT", "Infrarot")),
            ),
            "slo",
        ),
        (make_photograph(RGB_PIXELS, SeriesDescription="OCTA 3x3 Superficial"), "fundus"),
        (make_photograph(RGB_PIXELS, ProtocolName="Fluorescein"), "fundus"),
        (make_secondary_capture(RGB_PIXELS, SeriesDescription="Retina, deep haemorrhage"), None),
        (make_secondary_capture(GRAY_PIXELS, SeriesDescription="Retina"), None),
        (make_secondary_capture(GRAY_PIXELS, SeriesDescription="Angiography 3x3 mm"), None),
    ],
)
def test_read_image_sets_modality_only_if_tags_and_pixels_agree(dataset, expected_modality):
    assert read_dataset_image(dataset).modality == expected_modality


@pytest.mark.parametrize(
    "dataset",
    [
        make_photograph(RGB_PIXELS, SeriesDescription="Canon CR-2 AF"),
        make_photograph(GRAY_PIXELS, ProtocolName="CR-2_Plus_AF"),
        make_photograph(RGB_PIXELS, Manufacturer="Optosys"),
        make_photograph(RGB_PIXELS, SeriesDescription="Color + FA"),
        make_secondary_capture(RGB_PIXELS, SeriesDescription="FAF/Colour photo"),
        make_secondary_capture(RGB_PIXELS, SeriesDescription="OCTA 6x6 Fundus"),
        make_secondary_capture(RGB_PIXELS, ImageComments="SVP present"),
        make_secondary_capture(GRAY_PIXELS, SeriesDescription="Angiography 3x3 mm LSO"),
        make_secondary_capture(GRAY_PIXELS, SeriesDescription="Deep cupping"),
        make_photograph(GRAY_PIXELS, ImageType=RED_FREE_TYPE, ProtocolName="Fluorescein"),
        make_photograph(GRAY_PIXELS, SeriesDescription="Superficial flame-shaped bleed"),
        make_infrared(GRAY_PIXELS, SeriesDescription="Disc", ImageComments="cup looks deep"),
        make_infrared(GRAY_PIXELS, SeriesDescription="Macula", ProtocolName="Line B-scan"),
    ],
)
def test_read_image_ignores_keyword_that_does_not_describe_instance(dataset):
    image = read_dataset_image(dataset)
    assert image.modality != "octa"
    assert not image.projections


@pytest.mark.parametrize("pixels", [GRAY_PIXELS, np.dstack([GRAY_PIXELS] * 3)])
def test_read_image_rejects_gray_frame_of_mixed_series(pixels):
    with pytest.raises(UnsupportedImageError, match="dye angiogram"):
        read_dataset_image(make_photograph(pixels, SeriesDescription="Color + FA"))


def test_read_image_inverts_monochrome1():
    inverted = scale_bit_depth(~GRAY_PIXELS, 12)
    dataset = make_infrared(inverted, BitsStored=12, PhotometricInterpretation="MONOCHROME1")
    np.testing.assert_array_equal(read_dataset_image(dataset).pixels, GRAY_PIXELS)


def test_read_image_decodes_planar_configuration():
    dataset = make_photograph(RGB_PIXELS, PlanarConfiguration=1)
    dataset.PixelData = np.moveaxis(RGB_PIXELS, 2, 0).tobytes()
    np.testing.assert_array_equal(read_dataset_image(dataset).pixels, RGB_PIXELS)


def test_read_image_applies_palette_except_en_face_colormap():
    ramp = np.arange(256)
    inverted = set_palette(make_en_face(~GRAY_PIXELS), [255 - ramp] * 3)
    np.testing.assert_array_equal(read_dataset_image(inverted).pixels, GRAY_PIXELS)
    colormap = [np.clip(3 * ramp - start, 0, 255) for start in (0, 255, 510)]
    en_face = read_dataset_image(set_palette(make_en_face(GRAY_PIXELS), colormap))
    np.testing.assert_array_equal(en_face.pixels, GRAY_PIXELS)
    capture = read_dataset_image(set_palette(make_secondary_capture(GRAY_PIXELS), colormap))
    np.testing.assert_array_equal(capture.pixels, np.transpose(colormap)[GRAY_PIXELS])


@pytest.mark.parametrize("is_implicit_vr", [True, False])
def test_read_image_accepts_missing_file_meta(is_implicit_vr):
    dataset, file = make_infrared(GRAY_PIXELS), io.BytesIO()
    dataset.file_meta = FileMetaDataset()
    dcmwrite(file, dataset, implicit_vr=is_implicit_vr, little_endian=True)
    np.testing.assert_array_equal(read_image(file.getvalue()).pixels, GRAY_PIXELS)


@pytest.mark.parametrize("offset", [128, 132])
def test_read_image_accepts_missing_preamble(offset):
    data = to_bytes(make_infrared(GRAY_PIXELS))
    np.testing.assert_array_equal(read_image(data[offset:]).pixels, GRAY_PIXELS)


@pytest.mark.parametrize("reader", [read_image, preview_image])
@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (make_b_scan(), "B-scan"),
        (make_secondary_capture(GRAY_PIXELS, SeriesDescription="Macula B-Scan"), "B-scan"),
        (make_instance(RGB_PIXELS, WIDE_FIELD_SOP_CLASS), "wide-field"),
        (make_photograph(RGB_PIXELS, HorizontalFieldOfView=133.0), "wide-field"),
        (make_photograph(RGB_PIXELS, Manufacturer="OPTOS"), "wide-field"),
        (make_infrared(GRAY_PIXELS, ImageType=["ORIGINAL", "PRIMARY", "", "FA"]), "angiogram"),
        (make_infrared(GRAY_PIXELS, ImageType=["ORIGINAL", "PRIMARY", "", "ICG"]), "angiogram"),
        (make_photograph(GRAY_PIXELS, ContrastBolusAgentSequence=[make_dataset()]), "angiogram"),
        (make_infrared(GRAY_PIXELS, SeriesDescription="BAF 30"), "autofluorescence"),
        (make_infrared(GRAY_PIXELS, SeriesDescription="IR-AF"), "autofluorescence"),
        (make_en_face(GRAY_PIXELS, "choriocapillaris"), "Choriocapillaris vasculature flow"),
        (make_en_face(GRAY_PIXELS, None, SeriesDescription="RNFL"), 'slab "RNFL"'),
        (make_en_face(GRAY_PIXELS, None, SeriesDescription="Custom slab"), "Custom slab"),
        (make_en_face(GRAY_PIXELS, None, SeriesDescription="Aderhaut"), "Aderhaut"),
        (make_en_face(GRAY_PIXELS, None, SeriesDescription="Superficial + deep"), "slab"),
        (make_en_face(GRAY_PIXELS, ("128270", "DCM", "")), "Deep retina"),
        (make_secondary_capture(RGB_PIXELS, SeriesDescription="OCTA Choroid"), "Choroid"),
        (make_secondary_capture(GRAY_PIXELS, SeriesDescription="Angio 6x6 Sub-ILM"), "Sub-ILM"),
        (make_photograph(RGB_PIXELS, ImageType=["DERIVED", "PRIMARY", "MONTAGE"]), "montage"),
        (make_en_face(GRAY_PIXELS, SeriesDescription="Montage Angio"), "montage"),
        (make_photograph(RGB_PIXELS, ImageType=COLOR_TYPE, SeriesDescription="UWF"), "wide-field"),
        (make_photograph(RGB_PIXELS, ManufacturerModelName="RetCam 3"), "wide-field"),
        (make_photograph(RGB_PIXELS, ("R-1021B", "SRT", "")), "external camera"),
        (make_photograph(GRAY_PIXELS, SeriesDescription="Angiography"), "dye angiogram"),
        (make_photograph(GRAY_PIXELS, ProtocolName="Fluorescein"), "dye angiogram"),
        (make_photograph(GRAY_PIXELS, ContrastBolusAgent="Fluorescein"), "dye angiogram"),
        (make_photograph(GRAY_PIXELS, **make_channel_tags("Autofluorescence")), "autofluor"),
        (
            make_photograph(GRAY_PIXELS, SeriesDescription="ICGA", **make_channel_tags("Infrared")),
            "dye angiogram",
        ),
        (
            make_photograph(
                GRAY_PIXELS, SeriesDescriptionCodeSequence=make_code_sequence(("1", "99X", "FAF"))
            ),
            "autofluorescence",
        ),
        (
            make_photograph(
                GRAY_PIXELS,
                LightPathFilterPassThroughWavelength=488,
                ImagePathFilterPassThroughWavelength=530,
            ),
            "barrier filter",
        ),
        (make_en_face(GRAY_PIXELS, ("1", "99X", "Custom 12")), "Custom 12"),
        (make_instance(GRAY_PIXELS, uid.CTImageStorage), "CT Image Storage"),
        (make_infrared(GRAY_PIXELS, NumberOfFrames=40), "several frames"),
        (make_secondary_capture(RGB_PIXELS, Manufacturer="Retinome"), "result made by Retinome"),
        (set_encapsulated_frame(make_infrared(GRAY_PIXELS), uid.MPEG2MPML, b"film"), "MPEG2"),
    ],
)
def test_reader_rejects_unsupported_image_type(reader, dataset, message):
    with pytest.raises(UnsupportedImageError, match=message):
        reader(to_bytes(dataset))


def test_read_image_rejects_frame_size_that_contradicts_header():
    frame = encode_image(GRAY_PIXELS[:50], "JPEG")
    dataset = set_encapsulated_frame(make_infrared(GRAY_PIXELS), uid.JPEGBaseline8Bit, frame)
    with pytest.raises(UnreadableImageError, match=r"shape \(50, 101.*Rows=90 and Columns=101"):
        read_dataset_image(dataset)


def test_read_image_checks_size_before_decoding_or_inflating(monkeypatch):
    with pytest.raises(TooLargeError, match="60000 x 60000"):
        read_dataset_image(make_infrared(GRAY_PIXELS, Rows=60000, Columns=60000))
    monkeypatch.setattr("retinome.images.io.dicom.dataset.MAX_UNCOMPRESSED_BYTES", 10**6)
    dataset = make_infrared(np.zeros((1500, 1500), np.uint8))
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    with pytest.raises(TooLargeError, match="limit of 1 MB once inflated"):
        read_dataset_image(dataset)


@pytest.mark.parametrize(
    ("arguments", "expected_projection", "expected_slab"),
    [
        ({"slab": "oct_opl_bm"}, "oct_opl_bm", "Outer retina structural reflectance map"),
        ({"slab": ("9", "DCM", "Avascular complex flow")}, "octa_opl_bm", "Avascular complex flow"),
        ({"slab": None, "SeriesDescription": "Angio Retina"}, "octa_full", "Angio Retina"),
        ({"slab": None, "SeriesDescription": "Angio 3x3"}, "octa_ilm_opl", None),
        (
            {"slab": None, "SeriesDescription": "Solix export", "ManufacturerModelName": "SOLIX"},
            "octa_ilm_opl",
            None,
        ),
    ],
)
def test_read_image_maps_slab_to_projection(arguments, expected_projection, expected_slab):
    image = read_dataset_image(make_en_face(GRAY_PIXELS, **arguments))
    assert (list(image.projections), image.slab) == ([expected_projection], expected_slab)


@pytest.mark.parametrize("make_input", [make_secondary_capture, make_photograph])
@pytest.mark.parametrize(
    ("tags", "expected_projection"),
    [
        ({"SeriesDescription": "Angiography 3x3 Deep"}, "octa_deep"),
        ({"SeriesDescription": "OCTA_DCP"}, "octa_deep"),
        ({"SeriesDescription": "Angio Retina", "ImageComments": "Deep"}, "octa_deep"),
        ({"SeriesDescription": "Superficial"}, "octa_ilm_opl"),
        ({"SeriesDescription": "En face structure ILM-OPL"}, "oct_ilm_opl"),
        ({"OphthalmicImageTypeDescription": "Avascular"}, "octa_opl_bm"),
    ],
)
def test_read_image_reads_slab_from_any_sop_class(make_input, tags, expected_projection):
    image = read_dataset_image(make_input(GRAY_PIXELS, **tags))
    assert (image.modality, list(image.projections)) == ("octa", [expected_projection])


@pytest.mark.parametrize(
    ("tags", "expected_reason"),
    [
        (make_channel_tags("Infrared", "Green", "Blue"), "infrared, green, blue light"),
        (make_channel_tags("Infrared"), "infrared light"),
        (make_channel_tags("Red", "Green"), "two colour channels"),
        ({"SamplesPerPixelUsed": 2}, "two colour channels"),
        ({"ImageType": RED_FREE_TYPE}, "red free light"),
        ({"LightPathFilterPassThroughWavelength": 820}, "infrared light"),
        ({"SeriesDescription": "MultiColor 30"}, "false-colour"),
    ],
)
def test_read_image_reports_declared_false_color(tags, expected_reason):
    image = read_dataset_image(make_photograph(RGB_PIXELS, **tags))
    assert expected_reason in image.false_color_reason


@pytest.mark.parametrize(
    "tags",
    [
        {"ImageType": COLOR_TYPE},
        make_channel_tags("Red", "Green", "Blue"),
        make_channel_tags("Full Spectrum"),
        {"SeriesDescription": "Montage"},
    ],
)
def test_read_image_accepts_true_color(tags):
    assert read_dataset_image(make_photograph(RGB_PIXELS, **tags)).false_color_reason is None


@pytest.mark.parametrize("pixels", [RGB_PIXELS, RGB_PIXELS[25:65, 30:70]], ids=["margin", "crop"])
@pytest.mark.parametrize("photometric", ["RGB", "YBR_FULL", "YBR_FULL_422"])
@pytest.mark.parametrize("is_ybr", [False, True])
@pytest.mark.parametrize("encoding", ["native", "jpeg 2000", "jpeg"])
def test_read_image_overrides_stale_color_space(pixels, photometric, is_ybr, encoding):
    samples = np.asarray(PIL.Image.fromarray(pixels).convert("YCbCr" if is_ybr else "RGB"))
    dataset = make_photograph(samples, PhotometricInterpretation=photometric)
    if encoding == "jpeg 2000":
        frame = imagecodecs.jpeg2k_encode(samples, codecformat="j2k")
        set_encapsulated_frame(dataset, uid.JPEG2000Lossless, frame)
    elif encoding == "jpeg":
        frame = encode_image(samples, "JPEG", quality=100, keep_rgb=True)
        # Without its Adobe segment, the stream does not name its color space.
        frame = frame.replace(b"Adobe", b"Other")
        set_encapsulated_frame(dataset, uid.JPEGBaseline8Bit, frame)
    np.testing.assert_allclose(read_dataset_image(dataset).pixels, pixels, atol=6)


@pytest.mark.parametrize(
    ("pixels", "tags"),
    [
        (GRAY_PIXELS, {"SOPClassUID": uid.OphthalmicTomographyImageStorage}),
        (GRAY_PIXELS, {"SamplesPerPixel": 3}),
        (GRAY_PIXELS, {"SamplesPerPixel": 3, "PhotometricInterpretation": "RGB"}),
        (RGB_PIXELS, {"SamplesPerPixel": 1, "PlanarConfiguration": None}),
    ],
)
def test_read_image_corrects_converter_header(pixels, tags):
    data = to_bytes(make_photograph(pixels, **tags))
    assert preview_image(data).shape == pixels.shape[:2]
    np.testing.assert_array_equal(read_image(data).pixels, pixels)


@pytest.mark.parametrize("reader", [read_image, preview_image])
def test_reader_names_cause_of_undecodable_pixel_data(reader):
    scrambled = imagecodecs.jpeg2k_encode(GRAY_PIXELS)[::-1]
    dataset = set_encapsulated_frame(make_infrared(GRAY_PIXELS), uid.JPEG2000, scrambled)
    with pytest.raises(UnreadableImageError, match=r"JPEG 2000.*proprietary encoding"):
        reader(to_bytes(dataset))
    dataset = make_infrared(RGB_PIXELS, SamplesPerPixel=1, PhotometricInterpretation="MONOCHROME2")
    with pytest.raises(UnreadableImageError, match=r"inconsistent.*Samples per Pixel=1"):
        reader(to_bytes(dataset))
