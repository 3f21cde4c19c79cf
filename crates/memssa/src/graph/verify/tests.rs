//! Each check fires on a graph that is corrupted in its way.
