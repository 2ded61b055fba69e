"""Generated from proto/ by `scripts/build-clients --generate`."""
