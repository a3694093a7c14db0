"""MJCF's geoms as shapes, and shapes as geoms."""

from collections.abc import Iterator

import numpy as np
from lxml import etree
from lxml.builder import E

from dynamics_node.model.description.assembly import unused_name
from dynamics_node.model.description.base import ZERO
from dynamics_node.model.description.markup import Element, number_text, numbers
from dynamics_node.model.description.mjcf.compiling import library, load, with_meshes
from dynamics_node.model.description.mjcf.editing import placed
from dynamics_node.model.description.mjcf.fields import names
from dynamics_node.model.description.mjcf.reading import pose_of
from dynamics_node.model.description.shapes import Shape
from dynamics_node.model.description.writer import Target

# By kind: a shape's size over the geom's, which gives half lengths.
_FACTORS = {
    "box": (2, 2, 2),
    "sphere": (1,),
    "cylinder": (1, 2),
    "capsule": (1, 2),
    "ellipsoid": (1, 1, 1),
}
_VISUAL, _HIDDEN = 2, 3  # geom groups; a viewer shows those below 3
_MESH_FILES = (".stl", ".obj", ".msh")


def shapes_of(root: Element) -> Iterator[Shape]:
    """Yield a collision for each geom that can touch, and a visual for each that is shown."""
    model, unknown = with_meshes(root)
    bodies, assets = names(model, "body"), {x.get("name"): x for x in root.iter("mesh")}
    for geom in map(model.geom, range(model.ngeom)):
        kind = library().mjtGeom(geom.type[0]).name.removeprefix("mjGEOM_").lower()
        size, file = geom.size[: len(_FACTORS.get(kind, ()))] * _FACTORS.get(kind, ()), ""
        pose = pose_of(geom.pos, geom.quat)
        if unknown[geom.id]:
            kind = f"{kind} fitted to a missing mesh"
        elif kind == "mesh":  # MuJoCo has moved it to its reference, then to its principal axes
            mesh = geom.dataid[0]
            asset, size = assets.get(model.mesh(mesh).name, E.mesh()), model.mesh_scale[mesh]
            origin = size * numbers(asset, "refpos", "a mesh", ZERO)
            reference = pose_of(origin, np.array(numbers(asset, "refquat", "a mesh", (1.0, *ZERO))))
            pose *= (reference * pose_of(model.mesh_pos[mesh], model.mesh_quat[mesh])).inverse()
            file = asset.get("file", "")
        rgba = model.mat_rgba[geom.matid[0]] if geom.matid[0] >= 0 else geom.rgba
        color = tuple(rgba.astype(float).round(6).tolist())
        uses = {False: geom.group[0] < _HIDDEN, True: geom.contype[0] or geom.conaffinity[0]}
        for collides in filter(uses.__getitem__, uses):
            yield Shape(
                bodies[geom.bodyid[0]], kind, tuple(size.tolist()), pose, collides, file, color
            )


def add_geoms(
    bodies: dict[str, Element], asset: Element, shapes: list[Shape], target: Target
) -> None:
    """Add each shape that MuJoCo can load. Collisions are hidden where a link has visuals."""
    meshes: dict[tuple[str, tuple[float, ...]], str] = {}
    geoms = []
    for shape in shapes:
        if shape.kind in _FACTORS and min(shape.size) > 0:
            form = {"size": number_text(*np.divide(shape.size, _FACTORS[shape.kind]))}
        elif shape.mesh:
            key = shape.mesh, shape.size
            meshes[key] = meshes[key] if key in meshes else _add_mesh(asset, shape, target)
            form = {"mesh": meshes[key]}
        else:
            target.leave_out(shape)
            continue
        if all(form.values()):
            geoms.append((shape, E.geom({"type": shape.kind} | form | placed(shape.pose))))
    shown = {shape.link for shape, _ in geoms if not shape.collides}
    for shape, geom in geoms:
        geom.set("conaffinity", "0")  # as in Gazebo, links pass each other; their shapes overlap
        if not shape.collides:
            geom.attrib.update({"contype": "0", "group": str(_VISUAL)})
        elif shape.link in shown:
            geom.set("group", str(_HIDDEN))
        if shape.color:
            geom.set("rgba", number_text(*shape.color))
        bodies[shape.link].append(geom)


def _add_mesh(asset: Element, shape: Shape, target: Target) -> str:
    """Return the name of a new mesh asset; or nothing, since one bad mesh would spoil the file."""
    file, path = shape.mesh.rpartition("/")[2], target.file(shape.mesh)
    unreadable = "MuJoCo cannot load the meshes {}. Convert them to OBJ or binary STL."
    if not file.lower().endswith(_MESH_FILES):
        target.left_out.append((unreadable, file))
    elif path is None:
        target.left_out.append(
            ("The meshes {} are not found. --package-path finds packages.", file)
        )
    else:
        name = unused_name(path.stem, asset.xpath("mesh/@name"))
        mesh = E.mesh(name=name, file=str(path), scale=number_text(*shape.size))
        trial = E.mujoco(E.asset(mesh), E.worldbody(E.geom(type="mesh", mesh=name)))
        try:
            load(etree.tostring(trial, encoding="unicode"))
        except ValueError:
            target.left_out.append((unreadable, file))
        else:
            asset.append(mesh)
            return name
    return ""
