"""What any program needs, and only this package uses: imports, progress, processes and signals."""
