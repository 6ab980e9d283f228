"""The cheapest paths that connect the components of a mask, as in a minimum spanning forest.

The kernels work on nodes. Node 0 is the background, the next are the components, and the others are
the candidate pixels, in order.
"""

import numpy as np

from retinome.runtime.jit import jit_cached
from retinome.segmentation.components import Labels, find_components
from retinome.types import BoolArray, FloatArray, FloatImage, IntArray, Mask


def find_bridges(mask: Mask, candidates: IntArray, costs: FloatImage, max_cost: float) -> IntArray:
    """Return the flat indices of the paths of up to `max_cost` between components of `mask`.

    A path may use the pixels at the flat indices `candidates`, which are outside `mask`. `costs`
    has the cost of each per pixel of length. No path closes a loop. Neither `mask` nor
    `candidates` may include the first or last row or column.
    """
    indices, labels, label_count = find_components(mask)
    nodes = np.zeros(mask.size, np.uint32)
    nodes[indices] = labels
    nodes[candidates] = np.arange(label_count, label_count + len(candidates), dtype=np.uint32)
    width = mask.shape[1]
    offsets = (-width, -1, 1, width, -width - 1, -width + 1, width - 1, width + 1)
    node_costs = np.append(np.zeros(label_count), costs)
    paths = _find_cheapest_paths(nodes, candidates, offsets, node_costs, max_cost)
    return candidates[_select_paths(nodes, candidates, offsets, *paths, max_cost)]


@jit_cached()
def _find_cheapest_paths(
    nodes: Labels,
    candidates: IntArray,
    offsets: tuple[int, ...],
    costs: FloatArray,
    max_cost: float,
) -> tuple[FloatArray, Labels, Labels]:
    """Return each node's cost from the nearest component, that component, and its parent.

    `nodes` has the node of each pixel. Component 0 and parent 0 stand for none.
    """
    count = len(costs)
    label_count = count - len(candidates)
    distances, is_queued = np.zeros(count), np.zeros(count, np.bool_)
    sources, parents = np.zeros(count, np.uint32), np.zeros(count, np.uint32)
    queue = np.empty(count, np.uint32)  # A ring buffer.
    head = tail = 0
    for label in range(label_count):
        sources[label] = label
    for node in range(label_count, count):
        source = 0
        for direction in range(7, -1, -1):
            other = nodes[np.uintp(candidates[node - label_count] + offsets[direction])]
            source = other if (other > 0) & (other < label_count) else source
        sources[node], distances[node] = source, costs[node] if source else max_cost
        queue[tail], is_queued[node] = node, source > 0
        tail += source > 0
    # Paths are short, so revisiting a few pixels is faster than a priority queue.
    while head != tail:
        node = queue[head]
        head = head + 1 if head + 1 < count else 0
        is_queued[node] = False
        pixel, node_distance = candidates[node - label_count], distances[node]
        if 2 * node_distance > max_cost:
            continue  # A path is the union of two halves, one from each of its components.
        for direction in range(8):
            other = nodes[np.uintp(pixel + offsets[direction])]
            distance = node_distance + costs[other] * (1.0 if direction < 4 else 2**0.5)
            if distance < distances[other]:
                distances[other], sources[other], parents[other] = distance, sources[node], node
                queue[tail] = other
                tail += not is_queued[other]
                tail = tail if tail < count else 0
                is_queued[other] = True
    return distances, sources, parents


@jit_cached()
def _select_paths(
    nodes: Labels,
    candidates: IntArray,
    offsets: tuple[int, ...],
    distances: FloatArray,
    sources: Labels,
    parents: Labels,
    max_cost: float,
) -> BoolArray:
    """Return which `candidates` lie on the paths that Kruskal's algorithm selects."""
    label_count = len(sources) - len(candidates)
    # Each link is (cost, candidate, the adjacent node with another source).
    links = [(0.0, 0, 0)][:0]
    for node in range(label_count, len(sources)):
        pixel, source = candidates[node - label_count], sources[node]
        if source:
            for direction in range(8):
                other = nodes[np.uintp(pixel + offsets[direction])]
                # A product, unlike a chain of comparisons, compiles to one predictable branch.
                if sources[other] * (sources[other] ^ source):
                    cost = distances[node] + distances[other]
                    if cost <= max_cost:
                        links.append((cost, node, np.int64(other)))  # type: ignore[arg-type]
    groups = np.arange(label_count)
    is_on_path = np.zeros(len(sources), np.bool_)
    for link in np.argsort(np.array([link[0] for link in links])):
        _, node, other = links[link]
        group, other_group = groups[sources[node]], groups[sources[other]]
        if group != other_group:
            groups[groups == other_group] = group
            for path_node in (node, other):
                while path_node:
                    is_on_path[path_node] = True
                    path_node = parents[path_node]
    return is_on_path[label_count:]
