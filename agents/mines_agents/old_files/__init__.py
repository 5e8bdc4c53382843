"""What opens the saved models, replay buffers and run folders of earlier releases. `tests/fixtures` has samples."""
