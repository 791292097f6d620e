"""The functions that `harness` exports. The commands are thin over them."""
