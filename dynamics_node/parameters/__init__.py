"""Every parameter, declared once; reading and checking the parameter file."""

from dynamics_node.parameters.file import dump_parameters, load_parameters
from dynamics_node.parameters.root import Parameters

__all__ = ["Parameters", "dump_parameters", "load_parameters"]
