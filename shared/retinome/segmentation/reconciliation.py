"""Adjustment of the masks that depend on a replaced or relabeled one."""

from collections.abc import Mapping

import cv2
import numpy as np

from retinome.constants import LESION_STRUCTURES, Structure
from retinome.types import Mask

type Masks = Mapping[Structure, Mask]

_VESSEL_TYPE_PAIRS: tuple[tuple[Structure, Structure], ...] = (
    ("artery", "vein"),
    ("large_vessels", "capillaries"),
)
_VESSELS_BY_FAZ: dict[Structure, tuple[Structure, ...]] = {
    "faz": ("vessels", "large_vessels", "capillaries"),
    "deep_faz": ("deep_vessels",),
}
# Both are fractions of the longer side of the image.
_MAX_WIDENING_FRACTION = 0.005
_MAX_CROSSING_SIZE_FRACTION = 0.025
_NEIGHBOR_KERNEL = np.ones((3, 3), np.uint8)


def reconcile_masks(
    masks: Masks, replacements: Masks, *, are_edits: bool = False
) -> dict[Structure, Mask]:
    """Return `masks` with `replacements`, and with the other masks made consistent with them.

    A replacement that equals its mask counts as not given. The others are used unchanged, unless
    they `are_edits` of `masks`: an edit of one mask then also applies to the other edited ones.
    """
    changed = {
        name: mask
        for name, mask in replacements.items()
        if name not in masks or not np.array_equal(mask, masks[name])
    }
    reconciled = {**masks, **changed}
    for types in _VESSEL_TYPE_PAIRS:
        if all(name in masks for name in types) and changed.keys() & {"vessels", *types}:
            reconciled |= _reconcile_vessels(masks, changed, types)
            if not are_edits:
                reconciled |= changed
    for faz_name, names in _VESSELS_BY_FAZ.items():
        if faz_name in changed:
            outside_mask = ~changed[faz_name] | masks[faz_name]
            reconciled |= {
                name: reconciled[name] & outside_mask
                for name in names
                if are_edits or name not in changed
            }
    if "disc" in changed:
        if "cup" not in changed:
            reconciled["cup"] = masks["cup"] & changed["disc"]
        for name in (masks.keys() - changed.keys()).intersection(LESION_STRUCTURES):
            reconciled[name] = masks[name] & ~changed["disc"]
    elif "cup" in changed and (changed["cup"] & masks["disc"]).any():
        reconciled["disc"] = masks["disc"] | changed["cup"]
    return reconciled


def relabel_vessels(
    masks: Masks, regions: Masks, crossing_mask: Mask | None
) -> dict[Structure, Mask]:
    """Return `masks` with the vessels in `regions` as `artery` or `vein`, by the region's key.

    They lose their other type, except in `crossing_mask`.
    """
    relabeled = dict(masks)
    opposite_types: dict[Structure, Structure] = {"artery": "vein", "vein": "artery"}
    for name, region in regions.items():
        lost_mask = region if crossing_mask is None else region & ~crossing_mask
        relabeled[opposite_types[name]] = masks[opposite_types[name]] & ~lost_mask
    for name, region in regions.items():
        relabeled[name] = relabeled[name] | (region & masks["vessels"])
    return relabeled


def _reconcile_vessels(
    masks: Masks, changed: Masks, types: tuple[Structure, Structure]
) -> dict[Structure, Mask]:
    """Return `vessels` and its two `types`, with each edit in `changed` applied to all three."""
    first, second = types
    typed = {name: changed.get(name, masks[name]) for name in types}
    for name, other_name in ((first, second), (second, first)):
        if name in changed and other_name not in changed:
            typed[other_name] = (
                masks[other_name] & ~changed[name]
                if second == "capillaries"
                else _remove_claimed_pixels(
                    masks[other_name], changed[name], masks[name], masks["vessels"]
                )
            )
    old_typed_mask, typed_mask = masks[first] | masks[second], typed[first] | typed[second]
    if "vessels" not in changed:
        return {"vessels": (masks["vessels"] & ~old_typed_mask) | typed_mask, **typed}
    vessel_mask = changed["vessels"]
    for name in types:
        is_drawn = changed[name] & ~masks[name] if name in changed else False
        typed[name] = typed[name] & (vessel_mask | is_drawn)
    typed_mask = typed[first] | typed[second]
    untyped_mask = vessel_mask & ~typed_mask
    if second == "capillaries" and second not in changed:
        typed[second] = typed[second] | untyped_mask
    elif changed.keys().isdisjoint(types):
        typed = _widen_types(typed, untyped_mask & ~masks["vessels"])
    return {"vessels": vessel_mask | typed_mask, **typed}


def _remove_claimed_pixels(mask: Mask, claimant: Mask, old_claimant: Mask, vessels: Mask) -> Mask:
    """Return the artery or vein `mask` without the pixels that the other type, `claimant`, gained.

    `vessels` is the vessel mask before the edit.
    """
    claimed_mask = mask & claimant & ~old_claimant
    if not claimed_mask.any():
        return mask
    remaining_mask = mask & ~claimed_mask
    # The former crossings of a relabeled vessel would be left as fragments.
    count, label_image = cv2.connectedComponents(remaining_mask.view(np.uint8))
    labels = np.asarray(label_image, np.int32)
    is_fragment = np.zeros(count, np.bool_)
    is_fragment[labels[_dilate(claimed_mask) & remaining_mask]] = True
    is_fragment[labels[remaining_mask & ~claimant]] = False
    remaining_mask &= ~is_fragment[labels]
    return remaining_mask | _find_crossings(claimed_mask, remaining_mask, claimant & ~vessels)


def _find_crossings(claimed_mask: Mask, remaining_mask: Mask, drawn_mask: Mask) -> Mask:
    """Return the small parts of `claimed_mask` where `drawn_mask` cuts `remaining_mask` in two."""
    crossing_mask = np.zeros_like(claimed_mask)
    max_size_px = _MAX_CROSSING_SIZE_FRACTION * max(claimed_mask.shape)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(claimed_mask.view(np.uint8))
    for label, (left, top, width, height, _) in enumerate(statistics[1:], start=1):
        if max(width, height) > max_size_px:
            continue
        window = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
        component_mask = labels[window] == label
        border_mask = _dilate(component_mask)
        # The label count includes the background.
        if all(
            cv2.connectedComponents((border_mask & mask[window]).view(np.uint8))[0] > 2
            for mask in (remaining_mask, drawn_mask)
        ):
            crossing_mask[window] |= component_mask
    return crossing_mask


def _widen_types(typed: Masks, added_mask: Mask) -> dict[Structure, Mask]:
    """Return `typed` with each pixel of `added_mask` in the nearest mask, if one is near."""
    if not added_mask.any():
        return dict(typed)
    distances = {
        name: cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)
        for name, mask in typed.items()
    }
    max_distance_px = _MAX_WIDENING_FRACTION * max(added_mask.shape)
    limits = np.minimum(np.minimum(*distances.values()), max_distance_px)
    return {name: mask | (added_mask & (distances[name] <= limits)) for name, mask in typed.items()}


def _dilate(mask: Mask) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), _NEIGHBOR_KERNEL) > 0)
