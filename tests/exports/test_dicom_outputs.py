"""The DICOM outputs: their validity, their link to the source, and their content."""

import io
import time
from dataclasses import replace
from datetime import UTC, datetime

import highdicom as hd
import numpy as np
import pypdfium2
import pytest
from pydicom import dcmread
from pydicom.uid import ComprehensiveSRStorage

from retinome.errors import InvalidInputError
from retinome.exports.dicom.source_context import DicomSourceContext, Predecessor
from retinome.exports.dicom.writer import DICOM_BUILDERS, encode_dicom_file
from retinome.exports.overlay import draw_overlay
from retinome.images.io.dicom.dataset import read_header
from retinome.images.io.dicom.scan_groups import group_instances
from testkit import dicom
from testkit.analysis_factory import NO_SCALE_REASON, make_analysis, make_prediction

CREATED_AT = datetime(2026, 3, 1, 12, 30, tzinfo=UTC)
SOURCE_FACTORIES = {
    "fundus": dicom.make_photograph,
    "slo": dicom.make_infrared,
    "octa": dicom.make_en_face,
}
TYPE_2_KEYWORDS = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyID", "StudyDate"),
    *("StudyTime", "AccessionNumber", "ReferringPhysicianName", "Manufacturer", "ImageLaterality"),
)

pytestmark = pytest.mark.filterwarnings("ignore:Invalid value for VR")


def make_context(analysis, analysis_id="analysis-1", **tags):
    """Return the context of `analysis`, with a source instance that has `tags`."""
    source = SOURCE_FACTORIES[analysis.image.modality](analysis.image.pixels, **tags)
    header = read_header(dicom.to_bytes(source))
    return DicomSourceContext(analysis, header, analysis_id, CREATED_AT)


def make_malformed_context():
    """Return a context with invalid tags, and with text that exceeds DICOM's limits."""
    prediction = make_prediction(["vessels.whole.density"], "私の分類器" * 9, "mild\\é\n" * 20)
    analysis = make_analysis(
        predictions=[prediction],
        abstentions=[{"classifier": "other", "reason": "a biomarker is missing"}],
        masks={"vessels": "request"},
    )
    return make_context(
        analysis,
        PatientSex="U",
        PatientBirthDate="00000000",
        StudyDate="2024.05.17",
        StudyTime="09:30:00",
        StudyDescription="é" * 64,
        LossyImageCompression="01",
    )


def make_minimal_context():
    """Return a context with no eye, scale, prediction or patient."""
    ungradable = {"gradable": False, "reasons": ["too dark"]}
    analysis = make_analysis("slo", eye=None, scaled=False, quality=ungradable, predictions=[])
    return make_context(analysis, **dict.fromkeys(TYPE_2_KEYWORDS))


def make_superseding_context():
    """Return a context that supersedes the default one of `make_context`."""
    predecessor = Predecessor(
        analysis_id="analysis-1", created_at=CREATED_AT, study_uid=dicom.STUDY_UID
    )
    return replace(make_context(make_analysis(eye="R"), "analysis-2"), predecessors=[predecessor])


@pytest.fixture
def set_local_timezone():
    """A function that sets the process's time zone to a POSIX TZ value until the test ends."""
    with pytest.MonkeyPatch.context() as patch:

        def set_timezone(name):
            patch.setenv("TZ", name)
            time.tzset()

        yield set_timezone
    time.tzset()


def encode_and_read(kind, context):
    return dcmread(io.BytesIO(encode_dicom_file(kind, context)))


CONTEXT_FACTORIES = {
    "fundus": lambda: make_context(make_analysis("fundus")),
    "slo": lambda: make_context(make_analysis("slo")),
    "octa": lambda: make_context(make_analysis("octa")),
    "superseding": make_superseding_context,
    "minimal": make_minimal_context,
    "malformed": make_malformed_context,
}


@pytest.mark.parametrize("kind", DICOM_BUILDERS)
@pytest.mark.parametrize("context_name", CONTEXT_FACTORIES)
def test_output_is_valid_and_references_source(context_name, kind, tmp_path):
    context = CONTEXT_FACTORIES[context_name]()
    data = encode_dicom_file(kind, context)
    output, source = read_header(data), context.source
    assert output.StudyInstanceUID == dicom.STUDY_UID
    assert output.SeriesInstanceUID != source.SeriesInstanceUID
    assert output.PatientName == source.get("PatientName", "")
    assert output.PatientID == source.get("PatientID", "")
    assert output.ImageLaterality == (context.analysis.image.eye or "")
    assert "research use only" in output.SeriesDescription
    assert source.SOPInstanceUID.encode() in data
    referenced_class_uids = {
        element.value for element in output.iterall() if element.keyword == "ReferencedSOPClassUID"
    }
    assert referenced_class_uids - {ComprehensiveSRStorage} == {source.SOPClassUID}
    assert group_instances({kind: output}).retinome_outputs == [kind]
    assert dicom.get_validation_errors(data, tmp_path) == []


@pytest.mark.parametrize("kind", DICOM_BUILDERS)
def test_output_is_valid_for_real_spectralis_header(kind, public_data_directory, tmp_path):
    path = public_data_directory / "formats/spectralis_ir_jpeg_lossless.dcm"
    source = read_header(path.read_bytes())
    context = DicomSourceContext(make_analysis("slo", "R"), source, "analysis-1", CREATED_AT)
    assert dicom.get_validation_errors(encode_dicom_file(kind, context), tmp_path) == []


@pytest.mark.parametrize("kind", DICOM_BUILDERS)
def test_output_is_deterministic_and_uid_depends_on_analysis_id(kind):
    context = make_context(make_analysis("octa"))
    assert encode_dicom_file(kind, context) == encode_dicom_file(kind, context)
    other_context = make_context(context.analysis, "analysis-2")
    build_dataset = DICOM_BUILDERS[kind]
    assert build_dataset(context).SOPInstanceUID != build_dataset(other_context).SOPInstanceUID


@pytest.mark.parametrize("kind", DICOM_BUILDERS)
def test_superseding_output_has_higher_series_number_and_version(kind):
    old_output = encode_and_read(kind, make_context(make_analysis()))
    output = encode_and_read(kind, make_superseding_context())
    assert output.SeriesNumber == old_output.SeriesNumber + 10
    assert output.SeriesDescription == f"Retinome {kind} v2 - Right eye (OD) - research use only"


@pytest.mark.parametrize(
    ("local_zone", "tags", "expected"),
    [
        ("UTC0", {"TimezoneOffsetFromUTC": "+1300"}, "20260302 013000 +1300"),
        ("UTC0", {"AcquisitionDateTime": "20260301072000-0500"}, "20260301 073000 -0500"),
        ("JST-9", {"StudyTime": "2120"}, "20260301 213000 +0900"),
        ("UTC0", {"StudyTime": "1759"}, "20260301 180000 +0530"),
        ("UTC0", {"StudyTime": "1231", "TimezoneOffsetFromUTC": "CET"}, "20260301 123000 +0000"),
        ("UTC0", {"StudyDate": "20990101", "AcquisitionDateTime": "2026"}, "20260301 123000 +0000"),
    ],
)
def test_output_times_are_in_timezone_of_source(set_local_timezone, local_zone, tags, expected):
    set_local_timezone(local_zone)
    context = make_context(make_analysis("octa"), **{"StudyDate": "20260301"} | tags)
    for kind in ("segmentation", "overlay", "report"):
        output = encode_and_read(kind, context)
        assert (
            f"{output.ContentDate} {output.ContentTime} {output.TimezoneOffsetFromUTC}" == expected
        )
        assert output.SeriesTime == output.ContentTime


@pytest.mark.parametrize("frame_of_reference_uid", ["2.25.3000", None])
def test_segmentation_keeps_frame_of_reference(frame_of_reference_uid):
    context = make_context(make_analysis(), FrameOfReferenceUID=frame_of_reference_uid)
    output = encode_and_read("segmentation", context)
    assert output.get("FrameOfReferenceUID") == frame_of_reference_uid


def test_segmentation_frames_equal_masks():
    context = make_context(make_analysis())
    output = hd.seg.segread(io.BytesIO(encode_dicom_file("segmentation", context)))
    frames = output.get_pixels_by_source_instance([context.source.SOPInstanceUID])[0]
    masks = context.analysis.segmentation.masks
    assert [segment.TrackingID for segment in output.SegmentSequence] == list(masks)
    np.testing.assert_array_equal(frames, np.dstack(list(masks.values())))


def test_structured_report_has_each_value_or_null_reason():
    quality = {"gradable": True, "reasons": [], "score": 0.9}
    context = make_context(make_analysis(scaled=False, quality=quality))
    report = hd.sr.srread(io.BytesIO(encode_dicom_file("measurements", context))).content
    groups = report.get_image_measurement_groups()
    measurements = {item.name.value: item for group in groups for item in group.get_measurements()}
    items = [item for group in groups for item in group[0].ContentSequence]
    texts = {item.name.value: item.value for item in items if item.ValueType == "TEXT"}
    for name, value in context.analysis.result.biomarkers.items():
        if value is None:
            assert NO_SCALE_REASON in texts[name]
        else:
            assert measurements[name].value == value
    assert measurements["vessels.whole.density"].unit.value == "{ratio}"
    assert measurements["probability.dr"].value == 0.7311
    assert measurements["quality.score"].value == 0.9
    assert measurements["validation.auroc"].value == 0.85
    assert measurements["validation.sensitivity"].value == 0.75
    assert texts["validation.cohort"] == "Drawn"
    assert {group.finding_sites[0].laterality.meaning for group in groups} == {"Left"}


def test_secondary_capture_is_uncompressed_overlay():
    context = make_context(make_analysis("slo"))
    output = encode_and_read("overlay", context)
    assert not output.file_meta.TransferSyntaxUID.is_compressed
    below_notice = np.s_[30:]
    expected = draw_overlay(context.analysis, zones=True)
    np.testing.assert_array_equal(output.pixel_array[below_notice], expected[below_notice])


def test_secondary_capture_keeps_backslash_in_id_and_pixel_aspect_ratio():
    analysis = make_analysis("slo", scaled=False)
    analysis = replace(analysis, image=replace(analysis.image, unscaled_aspect=2))
    output = encode_and_read("overlay", make_context(analysis, PatientID="EYE\\42"))
    assert (output.PatientID, output.PixelAspectRatio) == (["EYE", "42"], [2000, 1000])


def test_encapsulated_pdf_identifies_patient():
    output = encode_and_read("report", make_context(make_analysis()))
    pdf = pypdfium2.PdfDocument(output.EncapsulatedDocument[: output.EncapsulatedDocumentLength])
    text = pdf[0].get_textpage().get_text_range()
    assert all(expected in text for expected in ("Müller, Zoë", "P-0042", "2024-05-17"))


def test_source_context_rejects_missing_study_uid():
    with pytest.raises(InvalidInputError, match="no StudyInstanceUID"):
        make_context(make_analysis(), StudyInstanceUID=None)
