"""From rows as they were recorded, in any format, to whole states at rising times."""
