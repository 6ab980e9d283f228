"""Run VascX or PVBM through its documented API. `baselines.py` runs this in their environment.

python baseline_runner.py BASELINE CASE_DIRECTORY...

Writes the features and the CPU time of each case to CASE_DIRECTORY/BASELINE.json.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import PIL.Image

# PVBM returns unnamed lists. These names follow their order.
_PVBM_FEATURE_NAMES = [
    *("area", "tortuosity_index", "median_tortuosity", "overall_length", "median_branching_angle"),
    *("start_points", "end_points", "intersection_points", "D0", "D1", "D2", "singularity_length"),
]


def make_vascx_extractor(case_directory):
    """Load a case, and return a function that computes VascX's `full_v3` features for it."""
    import vascx.fundus.feature_sets  # noqa: F401 (the import registers the feature sets)
    from vascx.fundus.retina import Retina
    from vascx.shared.features import FeatureSet

    retina = Retina.from_file(
        av_path=case_directory / "artery_vein.png",
        vessels_path=case_directory / "vessels.png",
        disc_path=case_directory / "disc.png",
        fundus_path=case_directory / "photograph.png",
        fovea_location=tuple(_read_landmarks(case_directory)["fovea"]),
        roi_mask=_read_mask(case_directory, "fov"),
    )
    return lambda: retina.calc_features(FeatureSet.get_by_name("full_v3"))


def make_pvbm_extractor(case_directory):
    """Load a case, and return a function that computes PVBM's artery and vein features for it."""
    from PVBM.CentralRetinalAnalysis import CREVBMs
    from PVBM.FractalAnalysis import MultifractalVBMs
    from PVBM.GeometryAnalysis import GeometricalVBMs
    from skimage.morphology import skeletonize

    sys.setrecursionlimit(100_000)  # PVBM recurses once per skeleton pixel.
    x, y, radius = (round(value) for value in _read_landmarks(case_directory)["disc"])
    disc = {"xc": x, "yc": y, "radius": radius}
    masks = {name: _read_mask(case_directory, name) for name in ("artery", "vein")}
    rows, columns = np.indices(masks["artery"].shape)
    distance_radii = np.hypot(columns - x, rows - y) / radius
    multifractal = MultifractalVBMs(n_rotations=25, min_proba=0.0001, maxproba=0.9999)

    def extract_features():
        features = {}
        for name, mask in masks.items():
            skeleton = skeletonize(mask) * 1.0
            outside_disc, zone_b = distance_radii > 1, (distance_radii > 2) & (distance_radii < 3)
            geometry, _ = GeometricalVBMs().compute_geomVBMs(
                blood_vessel=mask * 1.0 * outside_disc, skeleton=skeleton * outside_disc, **disc
            )
            fractals = multifractal.compute_multifractals(mask * 1.0 * outside_disc)
            equivalents, _ = CREVBMs().compute_central_retinal_equivalents(
                blood_vessel=mask * 1.0 * zone_b,
                skeleton=skeleton * zone_b,
                artery=name == "artery",
                Toplot=False,
                **disc,
            )
            values = dict(zip(_PVBM_FEATURE_NAMES, [*geometry, *fractals], strict=True))
            # PVBM returns -1 for an equivalent that it cannot measure.
            values |= {key: value for key, value in equivalents.items() if value != -1}
            features |= {f"{key}_{name}": value for key, value in values.items()}
        return features

    return extract_features


def _read_mask(case_directory, name):
    return np.array(PIL.Image.open(case_directory / f"{name}.png")) > 0


def _read_landmarks(case_directory):
    return json.loads((case_directory / "landmarks.json").read_text())


def _run_extractor(extract_features):
    start_time = time.process_time()
    features = extract_features()
    cpu_time_s = time.process_time() - start_time
    finite_features = {
        name: float(value)
        for name, value in features.items()
        if value is not None and np.isfinite(value)
    }
    return {"cpu_time_s": cpu_time_s, "features": finite_features}


def main(baseline, *case_directories):
    warnings.simplefilter("ignore")
    make_extractor = {"vascx": make_vascx_extractor, "pvbm": make_pvbm_extractor}[baseline]
    make_extractor(Path(case_directories[0]))()  # Warm-up.
    for directory in map(Path, case_directories):
        report = _run_extractor(make_extractor(directory))
        (directory / f"{baseline}.json").write_text(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
