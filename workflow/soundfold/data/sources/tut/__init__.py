"""The six TUT 2017 sets of the DCASE2017 challenge."""
