"""Robot descriptions and limits files, read and written."""
