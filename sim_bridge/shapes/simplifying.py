"""Makes a scanned mesh cheaper to draw."""

from dataclasses import replace

import numpy as np

from sim_bridge.shapes.mesh import Mesh, Vertices


def simplified(mesh: Mesh, normals: Vertices, cell: float) -> Mesh:
    """In each cell of a grid the vertices join the outermost one, which keeps the outline."""
    places = np.floor(mesh.vertices / cell).astype(np.int64)
    places -= places.min(axis=0)
    codes = np.ravel_multi_index(tuple(places.T), tuple(places.max(axis=0) + 1))
    _, cells = np.unique(codes, return_inverse=True)
    reach = np.square(mesh.vertices - mesh.vertices.mean(axis=0)).sum(axis=1)
    order = np.lexsort((reach, cells))
    outermost = order[np.cumsum(np.bincount(cells)) - 1]
    a, b, c = cells[mesh.faces].T
    faces = mesh.faces[(a != b) & (b != c) & (a != c)]
    # Across a crease, or a seam of the texture, a vertex moves but keeps its own paint.
    joined = outermost[cells]
    is_alike = (normals * normals[joined]).sum(axis=1) > 0.5
    if mesh.uv is not None:
        uv_edges, edges = (
            np.linalg.norm(rows[mesh.faces[:, 0]] - rows[mesh.faces[:, 1]], axis=1).sum()
            for rows in (mesh.uv, mesh.vertices)
        )
        is_alike &= np.linalg.norm(mesh.uv - mesh.uv[joined], axis=1) * edges <= 3 * cell * uv_edges
    faces = np.where(is_alike[faces], joined[faces], faces)
    return replace(mesh, vertices=mesh.vertices[joined], faces=faces)


def hides_its_inside(mesh: Mesh) -> bool:
    """Whether it is closed and faces outwards, so that no triangle is ever seen from behind."""
    # In a closed mesh each edge is walked once each way, so any antisymmetric sum cancels.
    f, g = np.sin(mesh.vertices @ np.array([(12.9, 78.2), (37.7, 4.1), (93.9, 57.3)])).T
    starts, ends = mesh.faces, np.roll(mesh.faces, 1, axis=1)
    is_closed = abs((f[starts] * g[ends] - f[ends] * g[starts]).sum()) < 1e-6
    a, b, c = (mesh.vertices[corner] for corner in mesh.faces.T)
    return bool(is_closed and (a * np.cross(b, c)).sum() > -1e-3)
