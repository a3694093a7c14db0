"""The ``dynamics`` command: its verbs, and the options, inputs and output that they share."""
