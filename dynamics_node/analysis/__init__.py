"""Questions about a whole motion: feasibility, retiming, energy, payload and feedforward efforts.

``sampling`` and ``pieces`` choose the samples of a curve that all of them work on.
"""
