"""Grouping of DICOM instances into analysis inputs."""

from retinome.constants import PROJECTIONS
from retinome.images.io.dicom.dataset import read_header
from retinome.images.io.dicom.scan_groups import DicomInput, group_instances
from testkit import dicom
from testkit.image_files import GRAY_PIXELS, RGB_PIXELS


def group_datasets(datasets):
    headers = {key: read_header(dicom.to_bytes(dataset)) for key, dataset in datasets.items()}
    return group_instances(headers)


def get_keys_per_scan(groups):
    return sorted(sorted(scan.projections.values()) for scan in groups.inputs)


def test_group_instances_partitions_mixed_study():
    groups = group_datasets(
        {slab: dicom.make_en_face(GRAY_PIXELS, slab) for slab in dicom.SLAB_CODES}
        | {
            "fundus": dicom.make_photograph(RGB_PIXELS),
            "infrared": dicom.make_infrared(GRAY_PIXELS),
            "b-scan": dicom.make_b_scan(),
            "overlay": dicom.make_secondary_capture(RGB_PIXELS, Manufacturer="Retinome"),
        }
    )
    assert groups.inputs == [
        DicomInput("fundus"),
        DicomInput("infrared"),
        DicomInput("octa_ilm_opl", {name: name for name in PROJECTIONS}),
    ]
    assert groups.retinome_outputs == ["overlay"]
    assert list(groups.skipped) == ["choriocapillaris", "b-scan"]
    assert "Choriocapillaris" in str(groups.skipped["choriocapillaris"])


def test_group_instances_separates_eyes_and_source_volumes():
    arguments_by_scan = {"a": {}, "b": {"volume": "2.25.9"}, "c": {"ImageLaterality": "R"}}
    groups = group_datasets(
        {
            f"{scan}{index}": dicom.make_en_face(GRAY_PIXELS, slab, **arguments)
            for index, slab in enumerate(["octa_ilm_opl", "oct_full"])
            for scan, arguments in arguments_by_scan.items()
        }
    )
    assert get_keys_per_scan(groups) == [["a0", "a1"], ["b0", "b1"], ["c0", "c1"]]


def test_group_instances_separates_repeats_by_series_without_source_volume():
    groups = group_datasets(
        {
            f"{series}{index}": dicom.make_en_face(
                GRAY_PIXELS, slab, volume=None, SeriesInstanceUID=f"2.25.{series}"
            )
            for index, slab in enumerate(["octa_ilm_opl", "oct_full"])
            for series in "12"
        }
    )
    assert get_keys_per_scan(groups) == [["10", "11"], ["20", "21"]]


def test_group_instances_skips_structural_map_without_flow_map():
    groups = group_datasets({"structural": dicom.make_en_face(GRAY_PIXELS, "oct_ilm_opl")})
    assert groups.inputs == []
    assert "without a superficial" in str(groups.skipped["structural"])


def test_group_instances_accepts_deep_plexus_alone():
    groups = group_datasets({"deep": dicom.make_en_face(GRAY_PIXELS, "octa_deep")})
    assert groups.inputs == [DicomInput("deep", {"octa_deep": "deep"})]
