//! Applies the specs to the models.
