"""From recorded rows to smooth signals: stretches, the filter and its cut-off, and reversals."""
