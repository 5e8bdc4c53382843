"""What any program needs, for both packages: argument checks, files, progress, Ctrl-C and compiling. Not for users."""
