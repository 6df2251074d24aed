"""Reading what a caller gives: a bundle's folder, a project's files, a patch or an id."""
