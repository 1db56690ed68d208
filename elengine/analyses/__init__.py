"""One subpackage per analysis kind."""
