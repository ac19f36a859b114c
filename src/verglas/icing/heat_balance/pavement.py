"""A pavement's layers, and the nodes on which its heat equation is solved."""

from dataclasses import dataclass

import numpy as np

from verglas.icing.arrays import Floats


@dataclass(frozen=True)
class Layer:
    """One material."""

    thickness_m: float
    conductivity_w_m_k: float
    capacity_j_m3_k: float


@dataclass(frozen=True)
class Pavement:
    """Nodes from the surface down. Each holds the heat of the material nearest to it."""

    depth_m: Floats
    capacity_j_m2_k: Floats
    conductance_w_m2_k: Floats
    """From each node to the next."""
    open_below: bool
    """Whether air flows along the underside. Otherwise no heat crosses it."""

    @classmethod
    def of(cls, *layers: Layer, open_below: bool = False, nodes: int = 12) -> "Pavement":
        """Nodes lie closest at the surface, where the temperature changes fastest."""
        edges = np.cumsum([0, *(layer.thickness_m for layer in layers)])
        resistance = np.cumsum([0, *(layer.thickness_m / layer.conductivity_w_m_k for layer in layers)])
        capacity = np.cumsum([0, *(layer.thickness_m * layer.capacity_j_m3_k for layer in layers)])
        depth = 0.04 * (np.geomspace(1, 1 + edges[-1] / 0.04, nodes) - 1)
        faces = np.concatenate([[0], (depth[1:] + depth[:-1]) / 2, depth[-1:]])
        conductance = 1 / np.diff(np.interp(depth, edges, resistance))
        return cls(depth, np.diff(np.interp(faces, edges, capacity)), conductance, open_below)


ROAD = Pavement.of(Layer(0.2, 0.9, 2.0e6), Layer(0.5, 1.5, 1.9e6), Layer(1.8, 1.4, 2.4e6))
"""Asphalt on crushed rock on moist soil."""
BRIDGE = Pavement.of(Layer(0.08, 0.9, 2.0e6), Layer(0.18, 1.8, 2.1e6), open_below=True)
"""Asphalt on a concrete deck."""
