"""Writing checkpoints: `qview.save`."""
