//! Gets each release's model from its snapshot or its headers.
