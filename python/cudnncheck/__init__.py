"""Holds the `cudnncheck` command and its library, in the tree that `cmake --install` gives."""
