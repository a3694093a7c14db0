"""The services of dynamics_server.

Each module here ends in ``SERVICES = {name: (type, function)}``. A function takes the
:class:`~.context.Context`, the request and the response to fill, and
raises a DynamicsError to refuse.
"""
