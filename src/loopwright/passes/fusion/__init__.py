"""What `affine-loop-fusion` tries, and what it finds worth doing."""
