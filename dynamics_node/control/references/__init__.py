"""Where the arm should be. Each kind of reference is one :class:`~.source.ReferenceSource`."""
