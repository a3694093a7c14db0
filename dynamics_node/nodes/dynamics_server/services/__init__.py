"""The services of dynamics_server.

Each module here ends in ``SERVICES = {name: (type, function)}``. A function takes the
:class:`~.context.Context`, the request and the response, which it fills with
:func:`~dynamics_node.nodes.common.messages.fill`. It raises a DynamicsError to refuse.
"""
