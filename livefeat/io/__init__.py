"""Sources of frames, and the crops and records written from them."""
