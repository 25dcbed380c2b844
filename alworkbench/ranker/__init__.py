"""A trained product that is kept: by feature name, in a file, for any corpus like its own."""
