//! Pins, fetches and caches toolkits.
