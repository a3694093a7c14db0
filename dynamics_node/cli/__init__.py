"""The ``dynamics`` command.

Each verb is a module with ``add_arguments`` and ``run``, listed in ``main.VERBS``. The verbs share
``options`` (declaring arguments), ``inputs`` (loading what they name) and ``output`` (printing).
"""
