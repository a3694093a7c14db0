"""Turning what a service's handler does, or raises, into the first three fields of a response."""

from collections.abc import Callable
from typing import Any

from dynamics_node.errors import DynamicsError
from dynamics_node.nodes.common.base import SpinningNode


def responder(node: SpinningNode, handle: Callable[[Any, Any], None]) -> Callable[[Any, Any], Any]:
    """Wrap ``handle(request, response)`` as a service callback that always answers.

    It serves ``std_srvs/Trigger`` too, which has no ``error_code``.
    """

    def callback(request: Any, response: Any) -> Any:
        response.success = True
        try:
            handle(request, response)
        except DynamicsError as error:
            code, message = error.code, str(error)
        except Exception as error:  # noqa: BLE001 - no request may end the node
            node.report_bug()
            code, message = DynamicsError.code, f"Internal error: {error!r}. See the node's log."
        else:
            return response
        failure = type(response)(success=False, message=message)  # without half-filled results
        if hasattr(failure, "error_code"):
            failure.error_code = code
        return failure

    return callback
