"""One model of a table, the layouts that fill it, and a writer for each format."""
