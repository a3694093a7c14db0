"""Each verb is a module with ``add_arguments`` and ``run``, listed in ``main.VERBS``."""
