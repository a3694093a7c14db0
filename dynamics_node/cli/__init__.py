"""The ``dynamics`` command. Each verb is a module with ``add_arguments`` and ``run``."""
