"""The version of this package. It is stated once, in package.xml."""

from xml.etree import ElementTree

from dynamics_node.resources import config_directory


def read_version() -> str:
    """Return the version of the running code, whether it is a checkout or was installed."""
    return ElementTree.parse(config_directory().parent / "package.xml").findtext("version", "")
